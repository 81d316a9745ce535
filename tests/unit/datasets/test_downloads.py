"""The catalogue suites, against a loopback mirror with archives of the published structure."""

import copy
import hashlib
import json
import zipfile

import pytest
from loopback import serving
from sacrebleu.dataset import DATASETS
from sample_data import DE_EN, opus_zip, pairs, tarred, text, write, zipped

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.archives import member_lines
from damt_bench.datasets.suites.downloads import WebFile
from damt_bench.datasets.suites.listings import read_listing
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.text.languages import Pair

EMEA = "https://object.pouta.csc.fi/OPUS-EMEA/v3/moses/de-en.txt.zip"
GOOD = opus_zip("EMEA", pairs(40))


@pytest.fixture(autouse=True)
def mirror(monkeypatch):
    with serving(monkeypatch) as mirror:
        yield mirror


@pytest.fixture
def archive(tmp_path):
    return WebFile.at(EMEA, tmp_path, 2_000_000, "some terms")


def kept_files(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"]


def sgml(lines):
    segments = (f'<seg id="{n}">{line}</seg>' for n, line in enumerate(lines, 1))
    return text(["<srcset>", '<doc docid="a">', "<p>", *segments, "</p>", "</doc>", "</srcset>"])


def publish(suite, mirror):
    """Serve every archive of a suite, each with sentences of its own."""
    suite.listing = copy.deepcopy(suite.listing)
    members = {}
    for pair, name in [(p, name) for p in suite.default_pairs() for name in suite.domains(p)]:
        for download in suite.downloads(pair, name):
            corpus = download.address.split("/")[3]
            mirror.put(download.address, opus_zip(corpus, pairs(40, corpus), pair.languages))
        for split, entries in suite.listing["pairs"][str(pair)]["domains"][name].items():
            for entry in (entry for entry in entries if isinstance(entry, dict)):
                rows = pairs(40, entry["archive"] + split)
                rows[0] = (rows[0][0].replace(" ", "\r", 1), rows[0][1])
                for side, language in enumerate(pair.languages):
                    write_as = sgml if entry[language].endswith(".sgm") else text
                    files = members.setdefault(entry["archive"], {})
                    files[entry[language]] = write_as(row[side] for row in rows)
    for name, files in members.items():
        about, content = suite.listing["archives"][name], tarred(files)
        mirror.put(about["address"], content)
        if "md5" in about:
            about["md5"] = hashlib.md5(content).hexdigest()


@pytest.mark.parametrize(("name", "tasks"), [("jin2020", 12), ("opus-el", 1)])
def test_every_default_task_is_fetched_once_and_then_runs_offline(tmp_path, mirror, name, tasks):
    suite, prepared = open_suite(name, tmp_path), []
    publish(suite, mirror)
    for pair in suite.default_pairs():
        prepared += [suite.task(pair, *task) for task in suite.default_tasks(pair)]
    assert len(prepared) == tasks
    assert len(mirror.requests) == len(set(mirror.requests))
    mirror.files.clear()
    for task in prepared:
        assert all(
            de.startswith("Satz ") and en.startswith("line ") for de, en in task.out_parallel
        )
        reverse = suite.task(task.pair.reversed(), task.out_domain, task.in_domain)
        assert reverse.in_test.pairs == task.in_test.pairs.reversed()


def test_the_samples_list_every_published_file_with_its_hash(tmp_path, shared):
    suite = open_suite("opus-samples", tmp_path)
    listed = {
        f"{file.sha256}  {file.path.parent.name}/{file.path.name}"
        for pair in suite.listed_pairs()
        for name in suite.domains(pair)
        for file in suite.downloads(pair, name)
    }
    assert listed == set((shared / "opus-samples" / "SHA256SUMS").read_text().splitlines())


def test_a_sample_is_fetched_file_by_file_and_held_to_its_hash(tmp_path, mirror):
    suite = open_suite("opus-samples", tmp_path)
    suite.listing = copy.deepcopy(suite.listing)
    assert ("none", "jrc-acquis") in suite.default_tasks(DE_EN.reversed())
    for file in suite.downloads(DE_EN, "emea"):
        split, code = file.path.name.split(".")[-2:]
        content = text(row[code == "en"] for row in pairs(100, split)).encode()
        mirror.put(file.address, content)
        with pytest.raises(InputError, match="its SHA-256 is"):
            file.fetch()
        suite.listing["sha256"]["de-en"]["EMEA"][split][code] = hashlib.sha256(content).hexdigest()
    task = suite.task(DE_EN, "none", "emea")
    assert list(task.in_test.pairs) == pairs(100, "test")
    assert (len(task.in_parallel), len(task.in_dev.pairs)) == (95, 5)


def test_wmt14_pools_three_archives_and_has_its_published_test_set(tmp_path, mirror):
    suite = open_suite("jin2020", tmp_path)
    publish(suite, mirror)
    task = suite.task(DE_EN, "wmt14", "ted")
    assert len(task.out_parallel) == 120
    assert list(task.out_test.pairs) == pairs(40, "newstest2014test")
    assert list(task.in_test.pairs) == pairs(40, "tedtest")


def test_the_wmt_test_sets_are_those_that_sacrebleu_knows():
    listing = read_listing("jin2020")
    for pair, domain, split, name in [
        ("de-en", "wmt14", "dev", "wmt13"),
        ("de-en", "wmt14", "test", "wmt14/full"),
        ("ro-en", "wmt16", "dev", "wmt16/dev"),
        ("ro-en", "wmt16", "test", "wmt16"),
    ]:
        (entry,) = listing["pairs"][pair]["domains"][domain][split]
        about, known = listing["archives"][entry["archive"]], DATASETS[name]
        assert ([about["address"]], [about["md5"]]) == (known.data, known.md5)
        assert [entry[language] for language in pair.split("-")] == known.langpairs[pair]


def test_the_opus_addresses_and_sizes_are_the_recorded_ones(shared, tmp_path):
    recorded = (shared / "downloads.md").read_text()
    for name in ("jin2020", "opus-el"):
        suite = open_suite(name, tmp_path)
        for pair in suite.default_pairs():
            for download in (
                d for each in suite.domains(pair) for d in suite.downloads(pair, each)
            ):
                assert download.size is None or f"{download.address} | {download.size} " in recorded


def test_any_opus_corpus_is_a_domain_for_any_pair(tmp_path, mirror):
    pair, home = Pair("fr", "de"), "https://object.pouta.csc.fi/OPUS-"
    books = f"{home}Books/v7/moses/de-fr.txt.zip"
    query = "corpus=Books&source=de&target=fr&preprocessing=moses&version=latest"
    answer = {"corpora": [{"url": books.replace("moses", "xml")}, {"url": books, "size": 9}]}
    mirror.put(f"https://opus.nlpl.eu/opusapi/?{query}", json.dumps(answer).encode())
    for corpus in ("Books/v7", "EMEA/v3", "EMEA/v2"):
        content = opus_zip("C", pairs(40, corpus.replace("3", "three")), pair.languages)
        mirror.put(f"{home}{corpus}/moses/de-fr.txt.zip", content)
    suite = open_suite("starter", tmp_path)
    suite.check(pair, "opus:Books+opus:EMEA@v2", "opus:emea")
    assert mirror.requests == []
    task = suite.task(pair, "opus:Books+opus:EMEA@v2", "opus:emea")
    assert task.out_parallel.parts == (("opus:Books", 34), ("opus:EMEA@v2", 34))
    assert set(task.in_test.pairs) < set(pairs(40, "EMEA/vthree"))
    mirror.files.clear()
    assert suite.task(pair, "opus:Books+opus:EMEA@v2", "opus:emea") == task


def test_a_corpus_that_opus_lacks_is_named(tmp_path, mirror):
    query = "corpus=Nope&source=de&target=en&preprocessing=moses&version=latest"
    mirror.put(f"https://opus.nlpl.eu/opusapi/?{query}", b'{"corpora": []}')
    with pytest.raises(InputError, match="OPUS lists no corpus 'Nope' for de-en"):
        open_suite("fixture", tmp_path).task(DE_EN, "opus:Nope", "clinic")
    assert kept_files(tmp_path) == []


def test_a_download_states_size_and_terms_first_and_outlasts_faults(archive, mirror, capsys):
    mirror.put(EMEA, GOOD)
    mirror.faults = [503, "cut", 429]
    assert archive.fetch().read_bytes() == GOOD
    first, *later = capsys.readouterr().err.splitlines()
    assert first.endswith("de-en.txt.zip (2.0 MB; some terms)")
    assert sum("trying again" in line for line in later) == 3
    assert later[-1] == "  0.1 MB of 0.1 MB"


@pytest.mark.parametrize(
    ("content", "faults", "tries", "message"),
    [
        (None, [], 1, "404"),
        (GOOD, ["cut"] * 4, 4, "transfer ended after"),
        (b"<html>Sign in</html>", [], 4, "not an intact archive"),
        (
            zipped({"a.de": "abc"}, zipfile.ZIP_STORED).replace(b"abc", b"abd"),
            [],
            4,
            "zip's checksum",
        ),
        (zipped({"a.de": bytes(9 << 20)}), [], 1, "250 times its size"),
    ],
    ids=["missing", "cut", "page", "crc", "bomb"],
)
def test_a_failed_download_leaves_nothing(
    archive, mirror, tmp_path, content, faults, tries, message
):
    mirror.put(EMEA, content)
    mirror.faults = list(faults)
    with pytest.raises(InputError, match=message):
        archive.fetch()
    assert len(mirror.requests) == tries
    assert kept_files(tmp_path) == []


@pytest.mark.parametrize(
    ("md5", "message"), [("0" * 32, "not the published 000"), (None, "intact")]
)
def test_a_tgz_is_held_to_its_published_checksum_or_else_its_own(tmp_path, mirror, md5, message):
    mirror.put("https://example.org/a.tgz", tarred({"a": "b"})[:-8] + bytes(8))
    with pytest.raises(InputError, match=message):
        WebFile.at("https://example.org/a.tgz", tmp_path, None, "", md5=md5).fetch()


def test_a_folder_can_be_the_mirror(archive, tmp_path, monkeypatch):
    write(tmp_path / "mirror" / EMEA.removeprefix("https://"), GOOD)
    monkeypatch.setenv("DAMT_BENCH_MIRROR", (tmp_path / "mirror").as_uri())
    assert archive.fetch().read_bytes() == GOOD


@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tgz", tarred)])
def test_members_are_read_in_place_whatever_their_names(tmp_path, name, pack):
    members = {"x/._a.de": "junk", "../up.de": "eins\n", f"{tmp_path}/absolute.en": "one\n"}
    path = write(tmp_path / "cache" / name, pack(members))
    assert [*member_lines(path, ".de"), *member_lines(path, ".en")] == ["eins", "one"]
    assert kept_files(tmp_path) == [path]
    with pytest.raises(InputError, match=r"no file ending in \.fr, but x/"):
        list(member_lines(path, ".fr"))
