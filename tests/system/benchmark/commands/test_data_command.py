from itertools import product

import pytest
from loopback import serving
from sample_data import DE_EN, opus_zip, pairs, text, tmx, unit, word, write, write_split

from damt_bench.datasets.suites.opening import open_suite


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path


@pytest.fixture
def mirror(monkeypatch):
    with serving(monkeypatch) as mirror:
        yield mirror


@pytest.fixture
def add(cli):
    def call(*arguments, domain="med", pair="de-en"):
        return cli(
            "data", "import", *arguments, "--pair", pair, "--domain", domain, "--to", "suite"
        )

    return call


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in files}


def table(rows):
    return text("\t".join(row) for row in [("de", "en"), *rows])


def task(here):
    return open_suite("suite", here / "cache").task(DE_EN, "news", "med")


def test_a_suite_is_built_up_in_several_calls(here, add):
    write(here / "in/memory.tmx", tmx(unit(*pair) for pair in [*pairs(30, "med"), ("", "x")]))
    write(here / "in/pages/a.txt", "One\r\n\r\nTwo")
    write(here / "in/pages/deeper/b.txt", "Three\n")
    write(here / "in/pages/logo.png", "not text")
    write(here / "in/held.tsv", table([("Prüfung", ""), *pairs(2, "test")]))
    write_split(here / "in", "corpus.de-en", pairs(50, "news"))
    before = contents(here / "in")
    assert "train: 30; dropped: 1 empty" in add("in/memory.tmx").out
    assert "logo.png" in add("in/pages", "--language", "en").err
    assert add("in/held.tsv", "--split", "test").code == 0
    assert add("in/corpus.de-en.de", "in/corpus.de-en.en", domain="news", pair="en-de").code == 0

    assert contents(here / "in") == before
    assert sorted(path.name for path in (here / "suite").glob("[!.]*")) == ["de-en", "suite.toml"]
    assert (here / "suite/suite.toml").read_text() == "format_version = 1\n"
    made = task(here)
    assert list(made.in_mono_target) == ["One", "Two", "Three"]
    assert list(made.in_test.pairs) == [("Prüfung", ""), *pairs(2, "test")]
    assert set(made.out_parallel) < set(pairs(50, "news"))
    assert made.audit["dropped"]["med"] == {"empty": 1, "empty (mono.en)": 1}


def test_nothing_is_overwritten_unasked(here, add):
    write(here / "a.tsv", "de\ten\tdoc\neins\tone\tx\n")
    write(here / "b.tsv", table([("zwei", "two")]))
    add("a.tsv")
    refused = add("b.tsv")
    assert (refused.code, "--append" in refused.err) == (2, True)
    add("b.tsv", "--append")
    folder = here / "suite/de-en/med"
    assert contents(folder) == {
        "train.de": "eins\nzwei\n",
        "train.en": "one\ntwo\n",
        "train.groups": "x\n\n",
    }
    assert "is an input" in add(folder, "--replace").err
    add("b.tsv", "--replace")
    assert contents(folder) == {"train.de": "zwei\n", "train.en": "two\n"}


@pytest.mark.parametrize("existing", [False, True])
def test_truncated_xml_leaves_no_half_written_suite(here, add, existing):
    write(here / "dev.tsv", table(pairs(2)))
    write(here / "cut.tmx", tmx(unit(*pair) for pair in pairs(9))[:-60])
    if existing:
        add("dev.tsv", "--split", "train")
    before = contents(here), sorted(here.rglob("*"))
    outcome = add("dev.tsv", "cut.tmx", "--replace")
    assert (outcome.code, "cut.tmx, line 11" in outcome.err) == (2, True)
    assert (contents(here), sorted(here.rglob("*"))) == before


@pytest.mark.parametrize("by", ["address", "file", "groups file"])
def test_whole_sites_are_held_out(here, add, by):
    rows = [(*pair, word(n % 20)) for n, pair in enumerate(pairs(200, "med"))]
    if by == "address":
        page = '<prop type="source-document">https://www.{}.gr/de/{}.html</prop>'
        units = (unit(de, en, page.format(site, n)) for n, (de, en, site) in enumerate(rows))
        write(here / "in/crawl.tmx", tmx(units))
    elif by == "file":
        for site in {row[2] for row in rows}:
            write(here / f"in/{site}.tsv", table(row[:2] for row in rows if row[2] == site))
    else:
        write_split(here / "in", "crawl", rows)
    write(here / "news.tsv", table(pairs(20, "news")))
    assert add("in").code == add("news.tsv", domain="news").code == 0
    made, site_of = task(here), {de: site for de, _, site in rows}
    texts = (made.in_test.pairs.source, made.in_dev.pairs.source, made.in_parallel_all.source)
    assert [len({site_of[line] for line in lines}) for lines in texts] == [2, 1, 17]


@pytest.mark.parametrize(
    ("names", "written"),
    [
        ("a.en a.de", "train"),
        ("x.DE.txt y.en.txt", "train"),
        ("left.de.txt right.txt", "train"),
        ("en/a.txt de/a.txt", "train"),
        ("en_test.txt de_test.txt", "test"),
        ("valid-de_DE.txt valid-en_GB.txt", "dev"),
        ("mono.de mono.en", "mono"),
    ],
)
def test_names_say_which_language_and_split_a_file_is(here, add, names, written):
    for name in names.split():
        write(here / name, "eins\n" if "de" in name.lower() else "one\n")
    assert add(*names.split()).code == 0
    assert contents(here / "suite/de-en/med") == {
        f"{written}.de": "eins\n",
        f"{written}.en": "one\n",
    }


def test_a_folder_of_catalogues_gives_only_the_pairs_language(here, add):
    for code, translated in (("de", "eins"), ("fr", "un")):
        content = f'msgid ""\nmsgstr "Language: {code}\\n"\n\nmsgid "one"\nmsgstr "{translated}"\n'
        write(here / f"locale/{code}/messages.po", content)
    assert add("locale").code == 0
    assert contents(here / "suite/de-en/med") == {"train.de": "eins\n", "train.en": "one\n"}


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.txt", "x\n", [], "--language"),
        ("corpus.de-en.txt", "x\ty\n", [], "--input-format tsv"),
        ("train.de", "x\n", [], "has no other side"),
        ("a.docx", "x", [], "export it as"),
        ("a.tsv", "de\ten\n\tx\n", [], "nothing usable for train (1 empty)"),
        ("a.tsv", "größer\tx\n".encode("cp1252"), [], "a.tsv, line 1"),
        ("a.tsv", "x\ty\n", ["--columns", "de"], "two different names"),
        ("a.txt", "x\n", ["--language", "fr"], "must be de or en"),
        ("a.tsv", "x\ty\n", ["gone.tsv"], "gone.tsv does not exist"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(here, add, name, content, options, message):
    outcome = add(write(here / name, content).name, *options)
    assert outcome.code == 2
    assert message in outcome.err
    assert [path.name for path in here.iterdir()] == [name]


@pytest.mark.parametrize("domain", ["../up", "a+b", "a:b", "a--b", ""])
def test_a_domains_name_must_suit_a_path_and_a_task(here, add, domain):
    assert "cannot name a domain" in add(write(here / "a.tsv", "x\ty\n"), domain=domain).err


def test_excels_unicode_text_is_read_when_described(here, add):
    write(here / "a.txt", 'de\ten\r\n"Er sagt ""groß"""\tbig\r\n'.encode("utf-16"))
    assert add("a.txt", "--input-format", "tsv", "--encoding", "utf-16").code == 0
    assert contents(here / "suite/de-en/med")["train.de"] == 'Er sagt "groß"\n'


@pytest.mark.parametrize("given", ["multi", "multi/all", "multi/all/it multi/all/law"])
def test_a_folder_for_each_domain_comes_in_with_one_command(here, cli, given):
    for domain, split in product(("it", "law"), ("train", "dev", "test")):
        write_split(here / "multi/all" / domain, split, pairs(3, f"{domain} {split}"))
    write(here / "multi/README.txt", "About")
    command = "data", "import", *given.split(), "--pair", "de-en", "--to", "suite"
    write(here / "multi/all/law/test.en", "cut short\n")
    assert (cli(*command).code, (here / "suite").exists()) == (2, False)
    write_split(here / "multi/all/law", "test", pairs(3, "law test"))
    assert cli(*command).code == 0
    assert contents(here / "suite/de-en") == contents(here / "multi/all")


@pytest.mark.parametrize("given", ["test/a.tsv", "test"])
def test_what_is_no_domains_folder_needs_a_domain(here, cli, given):
    write(here / "test/a.tsv", table(pairs(1)))
    assert "--domain" in cli("data", "import", given, "--pair", "de-en", "--to", "suite").err


def allowed(outcome):
    (line,) = (line for line in outcome.out.splitlines() if "it allows:" in line)
    return set(line.partition(": ")[2].split(", "))


def test_inspect_says_what_is_there_and_what_would_be_dropped(here, cli):
    write(here / "a.tsv", table([*pairs(40), *pairs(2), ("", "x"), ("Ja", "long " * 9)]))
    write(here / "test.tsv", table(pairs(3)))
    outcome = cli("data", "inspect", "a.tsv", "test.tsv", "--pair", "en-de")
    assert "a.tsv: tsv, 44 for train" in outcome.out
    assert "first: 'line x a for you' -> 'Satz x a für dich'" in outcome.out
    assert "Dropped: 1 empty, 1 lopsided, 2 duplicate" in outcome.out
    assert "removed from train: 3 exact" in outcome.out
    assert "Usable: train 35, dev 2, test 3" in outcome.out
    assert {"back", "ibt", "supervised"} <= allowed(outcome)
    assert not list(here.glob("cache/*/*"))


def test_inspect_says_which_methods_a_domain_of_a_folder_allows(here, cli):
    for split in ("dev", "test"):
        write_split(here / "suite/de-en/med", split, pairs(3, split))
    write(here / "suite/de-en/med/mono.en", "One\n")
    outcome = cli("data", "inspect", "suite", "--pair", "de-en")
    assert allowed(outcome) & {"unadapted", "back", "ibt", "supervised"} == {"unadapted", "back"}
    assert "Not without in-mono-source: " in outcome.out


def test_list_shows_the_suites_without_fetching(here, cli):
    out = cli("data", "list").out
    for expected in ("software:medical", "market+harbour:clinic", "wmt16:ted", "jrc-acquis"):
        assert expected in out
    assert not (here / "cache").exists()


def test_fetch_states_size_and_terms_before_it_downloads(here, cli, mirror):
    for corpus in ("EMEA/v3", "SPC/v1"):
        address = f"https://object.pouta.csc.fi/OPUS-{corpus}/moses/el-en.txt.zip"
        mirror.put(address, opus_zip("C", pairs(40, corpus), ("el", "en")))
    arguments = ("data", "fetch", "opus-el", "--domains", "spc:emea")
    planned = cli(*arguments, "--dry-run")
    assert "45.3 MB; the terms on EMEA's page" in planned.out
    assert "To download: more than 45.3 MB" in planned.out
    assert mirror.requests == []
    fetched = cli(*arguments)
    assert (fetched.code, "To download: 45.3 MB" in fetched.out) == (0, True)
    assert cli("data", "fetch", "opus:EMEA", "--pairs", "en-el").out.startswith(
        "Everything is here"
    )
    assert len(mirror.requests) == 2


def test_a_failed_fetch_is_a_message(cli, mirror):
    outcome = cli("data", "fetch", "jin2020", "--pairs", "ro-en", "--domains", "law")
    assert outcome.code == 2
    assert "OPUS-JRC-Acquis/v3.0/moses/en-ro.txt.zip: HTTP Error 404" in outcome.err
