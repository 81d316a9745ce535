"""What `data import` makes of the names, folders and zips of files."""

import pytest
from sample_data import tmx, unit, workbook, write, zipped

DE, EN = "Tür\n", "door\n"
TABLE = "de\ten\nTür\tdoor\n"
XLIFF = (
    '<xliff version="1.2"><file source-language="en" target-language="de"><body><trans-unit id="1">'
    "<source>door</source><target>Tür</target></trans-unit></body></file></xliff>"
)
TBX = (
    '<martif><text><body><termEntry><langSet xml:lang="en"><tig><term>door</term></tig></langSet>'
    '<langSet xml:lang="de"><tig><term>Tür</term></tig></langSet></termEntry>'
    "</body></text></martif>"
)
WMT = (
    '<dataset><doc id="a"><src lang="de"><p><seg id="1">Tür</seg></p></src>'
    '<ref lang="en"><p><seg id="1">door</seg></p></ref></doc></dataset>'
)
SRC = '<srcset srclang="any">\n<doc docid="a">\n<seg id="1">Tür</seg>\n</doc>\n</srcset>\n'
REF = SRC.replace("srcset", "refset").replace("Tür", "door")


@pytest.fixture
def add(cli, tmp_path, monkeypatch):
    """Write the files, and import them, or only the given paths."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path / "cache"))

    def call(files, *flags, given=None, pair="de-en"):
        for name, content in files.items():
            write(tmp_path / name, content)
        paths = [given] if given else files
        outcome = cli(
            "data", "import", *paths, *flags, "--pair", pair, "--domain", "d", "--to", "s"
        )
        written = (
            path for path in tmp_path.glob("s/*/d/*") if path.suffix not in (".json", ".groups")
        )
        return outcome, {path.name: path.read_text("utf-8") for path in written}

    return call


def sides(*splits):
    return {f"{split}.{code}": line for split in splits for code, line in (("de", DE), ("en", EN))}


@pytest.mark.parametrize(
    ("english", "german", "split"),
    [
        ("val.en", "val.de", "dev"),
        ("eng_Latn.devtest", "deu_Latn.devtest", "test"),
        ("test/a.en", "test/a.de", "test"),
        ("test/en/a.txt", "test/de/a.txt", "test"),
        ("en/train.txt", "de/train.txt", "train"),
        ("English.txt", "German.txt", "train"),
        ("a.tgt", "a.src", "train"),
        ("a.en-de.source", "a.en-de.target", "train"),
        ("references/newstest2019-deen-ref.en", "sources/newstest2019-deen-src.de", "test"),
        ("test.en.ref1", "test.de", "test"),
        ("newstest2021.de-en.ref.A.en", "newstest2021.de-en.src.de", "test"),
    ],
)
@pytest.mark.parametrize("given", [None, "in"])
def test_names_and_folders_give_the_sides_and_the_split(add, english, german, split, given):
    assert add({f"in/{english}": EN, f"in/{german}": DE}, given=given)[1] == sides(split)


@pytest.mark.parametrize(
    ("files", "split"),
    [
        ({"a.xlf": XLIFF}, "train"),
        ({"a.docx.sdlxliff": XLIFF}, "train"),
        ({"a.tbx": TBX}, "glossary"),
        ({"a.xml": TBX}, "glossary"),
        ({"a.xml": tmx([unit("Tür", "door")]).encode("utf-8-sig")}, "train"),
        ({"wmttest2022.xml": WMT}, "test"),
        ({"test-ref.en.sgm": REF, "test-src.de.sgm": SRC}, "test"),
        ({"b.sgm": REF, "a.sgm": SRC}, "train"),
        ({"a.en.tok": EN, "a.de.tok": DE}, "train"),
        ({"test.zip": zipped({"a.tsv": TABLE})}, "test"),
        ({"en-de.zip": zipped({"a.tsv": "door\tTür\n"})}, "train"),
        ({"a.zip": zipped({"x\\dev\\a.tsv": TABLE})}, "dev"),
    ],
)
def test_each_format_is_known_by_its_ending_or_its_root(add, files, split):
    assert add(files)[1] == sides(split)


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ({"a.fr": DE, "a.en": EN}, "", "says fr, which is neither de nor en"),
        ({"a.it": DE, "a.en": EN}, "", "says it, which is neither de nor en"),
        ({"fin_Latn.dev": DE, "swe_Latn.dev": EN}, "", "says fin_Latn"),
        ({"a.fin": DE, "a.eng": EN}, "", "says fin"),
        ({"fr/a.src": DE, "fr/a.tgt": EN}, "", "says fr"),
        ({"fr/a.txt": DE, "en/a.txt": EN}, "", "says fr"),
        ({"a.fr-en.src": DE, "a.fr-en.tgt": EN}, "", "says fr"),
        ({"a.de": DE}, "--language en", "says de, not en"),
        ({"train.de": DE, "test.en": EN}, "", "different splits"),
        ({"test/train.tsv": TABLE}, "", "both test and train"),
        ({"a.de": DE, "a.en.ref1": EN, "a.en.ref2": EN}, "", "Only a dev or test set"),
        ({"test.de": DE, "test.en-US": EN, "test.en-GB": EN}, "", "could each be the en side"),
        ({"test.de": DE, "test.en": EN, "test.ref2.en": EN * 2}, "", "test.ref2.en has 2"),
        ({"a.de": DE, "a.en": EN, "ref-B.en": EN}, "", "A further reference is named"),
        ({"ref-A.txt": EN, "ref-B.txt": EN}, "", "same side"),
        ({"deu.txt": "Hi.\tHallo.\tCC-BY\nRun!\tLauf!\tCC-BY\n"}, "", "--input-format tsv"),
        ({"a.txt": TBX}, "--language en", "holds markup"),
        ({"a.tbx": TBX}, "--language en --input-format text", "holds markup"),
        ({"a.de": SRC, "a.en": REF}, "", "holds markup"),
        ({"a.en": "<list>\n<item>door</item>\n</list>\n"}, "", "holds markup"),
        ({"a.en": '{"text": "door"}\n'}, "", "holds JSON"),
        ({"a.en.html": "<p>door</p>"}, "", ".html files are not read"),
        ({"a.en.xml": "<resources/>"}, "", "this kind of XML is not read"),
        ({"test.csv": "de,en,split\na,b,train\n"}, "", "has rows marked as train"),
        ({"a.zip": zipped({"x/a.tsv": "de\ten\na\tb\tc\n"})}, "", "Error: a.zip/x/a.tsv, line 2"),
        ({"a.tmx": tmx([unit("a" * 1_000_001, "b")])}, "", "segment 1 has over 1,000,000"),
        ({"a.zip": zipped({"a.tsv": TABLE})[:-30]}, "", "a.zip cannot be unpacked"),
        ({"a.zip": zipped({"a.de": "a" * (9 << 20)})}, "", "250 times its size"),
    ],
)
def test_what_cannot_be_followed_is_refused(add, tmp_path, files, flags, message):
    outcome, written = add(files, *flags.split())
    assert (outcome.code, written) == (2, {})
    assert message in outcome.err
    assert not list(tmp_path.glob("cache/*/*"))


def test_sentences_may_hold_tags_and_tabs(add):
    content = "<b>Open</b> it\n<b>Close</b>\na\tb\n"
    assert add({"a.en": content})[1]["mono.en"].count("\n") == 3
    assert add({"b.de": "a\tb\n"}, "--input-format", "text")[0].code == 0


def test_a_zip_is_read_like_a_folder(add, tmp_path):
    members = {
        "x/C.de-en.de": DE,
        "x/C.de-en.en": EN,
        "x/C.de-en.xml": "<cesAlign/>",
        "x/README": "Terms",
        "__MACOSX/x/._C.de-en.de": b"\0\5",
        "../../val.tsv": TABLE,
    }
    outcome, written = add({"a.zip": zipped(members)})
    assert written == sides("train", "dev")
    assert "Passed over (2): a.zip/x/C.de-en.xml, a.zip/x/README\n" in outcome.err
    assert "a.zip/val.tsv: tsv, 1 for dev" in outcome.out
    assert not list(tmp_path.glob("cache/*/*"))


def test_a_folder_gives_only_what_is_for_the_pair(add):
    others = ["a.fr", "test.en-fr.en", "test.en-fr.fr", "test.en-fr.tsv", "de_logo.png", "fr/a.txt"]
    files = {"in/a.de": DE, "in/a.en": EN} | {f"in/{name}": "x\ty\n" for name in others}
    outcome, written = add(files, given="in")
    assert (written, "Passed over (6)" in outcome.err) == (sides("train"), True)


def test_language_takes_only_the_files_that_name_no_other(add):
    files = {"in/learn-french.txt": EN, "in/de/a.txt": DE, "in/a.fr.txt": "porte\n"}
    assert add(files, "--language", "en", given="in")[1] == {"mono.en": EN}


def test_a_domain_may_be_called_it(add):
    assert add({"it/train.tgt": EN, "it/train.src": DE})[1] == sides("train")
    assert add({"x/it/cat.txt": EN}, "--language", "en", given="x/it")[1]["mono.en"] == EN


def test_a_column_gives_the_split(add):
    table = {"a.csv": "title\nde,en,split\nTür,door,train\nTür,door,validation\nTür,door,test\n"}
    outcome, written = add(table, "--split", "dev")
    assert (written, "1 marked as train, 1 marked as test" in outcome.out) == (sides("dev"), True)
    outcome, written = add(table, "--replace")
    assert (written, outcome.out.count("above the header")) == (sides("train", "dev", "test"), 1)


@pytest.mark.parametrize(
    ("name", "split"),
    [("glossary/pumps", "glossary"), ("split=test/0", "test"), ("Training manual", "train")],
)
def test_a_folder_or_a_sheet_gives_the_split(add, name, split):
    assert add({f"in/{name}.tsv": TABLE}, given="in")[1] == sides(split)
    table = [["de", "en"], ["Tür", "door"]]
    book = workbook(dev=table, **{name.partition("/")[0]: table})
    assert add({"a.xlsx": book}, "--replace")[1] == sides("dev", split)


@pytest.mark.parametrize(
    "files",
    [
        {"in/Blood test leaflet.tsv": TABLE},
        {"in/Blood test leaflets/a.tsv": TABLE},
        {"in/a.xlsx": workbook(**{"Blood test": [["de", "en"], ["Tür", "door"]]})},
    ],
    ids=["file", "folder", "sheet"],
)
def test_a_title_with_a_splits_word_needs_a_choice(add, files):
    outcome, written = add(files, given="in")
    assert (written, "--split" in outcome.err) == ({}, True)
    assert add(files, "--split", "train", given="in")[1] == sides("train")


def test_a_split_that_is_first_marked_late_in_a_table_is_followed(add):
    rows = "".join(f"Tür {n},door {n},\n" for n in range(1100))
    assert add({"a.csv": f"de,en,split\n{rows}Tür,door,test\n"})[1]["test.de"] == DE


def test_omegats_glossary_is_a_table(add):
    content = "# A comment\nTür\tgate\tforbidden\nTür\tdoor\n"
    assert add({"glossary.txt": content})[1] == sides("glossary")


def test_files_in_two_scripts_are_not_merged(add):
    files = {"a.en": EN, "a.zh_CN": "门\n", "b.en": EN, "b.zh_TW": "門\n"}
    assert "different scripts" in add(files, pair="en-zh")[0].err
    files = {"in/a.en": EN, "in/a.zh_CN": "门\n", "in/a.zh_TW": "門\n"}
    assert "different scripts" in add(files, given="in", pair="en-zh")[0].err
    assert add(files, given="in", pair="en:zh-Hant")[1]["train.zh-Hant"] == "門\n"


def test_formatting_tags_can_be_kept(add):
    tagged = '<bpt i="1">&lt;b&gt;</bpt>Tür<ept i="1">&lt;/b&gt;</ept>'
    memory = {"a.tmx": tmx([unit("@", "the door")]).replace("@", tagged)}
    assert add(memory)[1]["train.de"] == DE
    assert add(memory, "--keep-tags", "--replace")[1]["train.de"] == "<b>Tür</b>\n"


GATE = REF.replace("door", "gate")


@pytest.mark.parametrize(
    ("files", "flags"),
    [
        ({"test.en.ref2": "gate\n", "test.en.ref1": EN, "test.de": DE}, ""),
        ({"test.ref10.en": "gate\n", "test.ref9.en": EN, "test.de": DE}, ""),
        ({"test.de": DE, "test.ref2.en": "gate\r\n\r\n", "test.en": EN}, ""),
        ({"src.txt": DE, "ref-A.txt": EN, "ref-B.txt": "gate"}, "--split test"),
        ({"test.de": DE, "ref0": EN, "ref1": "gate\n"}, ""),
        ({"test-src.de.sgm": SRC, "test-ref1.en.sgm": REF, "test-ref2.en.sgm": GATE}, ""),
        (
            {
                "test.xml": WMT.replace(
                    "</doc>", '<ref lang="en"><seg id="1">gate</seg></ref></doc>'
                )
            },
            "",
        ),
    ],
)
def test_a_test_set_keeps_all_of_its_references(add, files, flags):
    assert add(files, *flags.split())[1] == sides("test") | {"test.ref2.en": "gate\n"}


def test_further_references_follow_their_lines_and_their_language(add):
    two = {"test.de": DE, "test.en": EN, "test.ref2.en": "gate\n"}
    add({"one/test.de": DE, "one/test.en": EN})
    assert add(two, "--append", pair="en-de")[1]["test.ref2.en"] == "\ngate\n"
    assert add({}, "--append", given="one")[1]["test.ref2.en"] == "\ngate\n\n"
    assert add({}, "--replace", given="one")[1] == sides("test")


def test_training_pairs_have_one_reference_and_the_others_are_counted(add):
    second = '<ref lang="en"><seg id="1">gate</seg></ref></doc>'
    outcome, written = add({"a.xml": WMT.replace("</doc>", second)})
    assert (written, "dropped: 1 further reference" in outcome.out) == (sides("train"), True)
