"""Suite folders, and through them how every task is put together."""

import gzip
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sample_data import DE_EN, pairs, text, word, write, write_split

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.preparation import prepared_store as storage
from damt_bench.datasets.suites.opening import BUILT_IN, open_suite
from damt_bench.datasets.suites.suite import parse_task
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import fold


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "suite" / "de-en"
    write_split(folder / "news", "train", pairs(200, "news"))
    write_split(folder / "med", "all", pairs(100, "med"))
    return folder


@pytest.fixture
def suite(folder, tmp_path):
    return lambda: open_suite(str(folder.parent), tmp_path / "cache")


def training_lines(task):
    for value in vars(task).values():
        if isinstance(value, Parallel | Text):
            yield from [value] if isinstance(value, Text) else (value.source, value.target)


def assert_no_leak(task):
    sets = (task.in_dev, task.in_test, task.out_dev, task.out_test)
    held_out = {fold(side) for each in sets for pair in each.pairs for side in pair}
    for lines in training_lines(task):
        assert held_out.isdisjoint(map(fold, lines))


def test_the_resources_are_those_of_the_halves(suite):
    task = suite().task(DE_EN, "news", "med", in_pairs="half")
    everything, half = set(task.in_parallel_all), set(task.in_parallel)
    assert (len(task.in_test.pairs), len(task.in_dev.pairs), len(half)) == (10, 5, 43)
    assert everything | {*task.in_test.pairs, *task.in_dev.pairs} == set(pairs(100, "med"))
    assert set(task.in_mono_source) == {de for de, _ in half}
    assert set(task.in_mono_target) == {en for _, en in everything - half}
    assert (task.out_mono_source, task.out_mono_target) == (
        task.out_parallel.source,
        task.out_parallel.target,
    )
    assert (
        len(task.selection_pool) == len(task.extra_mono_target) == task.audit["mono_overlap"] == 0
    )
    assert task.split == (
        "In med, dev and test were cut by sentence (seed 1); in-parallel holds half of the "
        "training pairs, and each monolingual text is one side of a different half."
    )


def test_a_folder_gives_all_its_pairs_and_the_same_monolingual_halves(suite):
    task, halved = (suite().task(DE_EN, "news", "med", in_pairs=way) for way in (None, "half"))
    assert task.in_parallel == task.in_parallel_all == halved.in_parallel_all
    assert task.in_mono_source == halved.in_mono_source
    assert task.in_mono_target == halved.in_mono_target
    assert "in-parallel holds all" in task.split


def test_pairs_are_halved_on_request_even_beside_monolingual_files(suite, folder):
    write(folder / "med" / "mono.en", "One\nTwo\n")
    task = suite().task(DE_EN, "news", "med", in_pairs="half")
    assert (len(task.in_parallel), list(task.in_mono_target)) == (43, ["One", "Two"])
    assert task.split.endswith("in-parallel holds half of the training pairs.")


def test_only_the_suites_with_a_protocol_halve_by_default(tmp_path):
    halving = {name for name in BUILT_IN if open_suite(name, tmp_path).in_pairs == "half"}
    assert halving == {"starter", "fixture", "contrast", "jin2020"}


def test_a_pair_and_its_reverse_share_their_splits(suite):
    forward, backward = (
        suite().task(pair, "news", "med", in_pairs="half") for pair in (DE_EN, DE_EN.reversed())
    )
    assert backward.in_test.pairs == forward.in_test.pairs.reversed()
    assert backward.out_parallel == forward.out_parallel.reversed()
    assert backward.in_parallel == forward.in_parallel.reversed()
    assert backward.in_mono_source == backward.in_parallel.source
    assert set(backward.in_mono_target).isdisjoint(backward.in_parallel.target)


def test_bad_training_pairs_are_dropped_and_counted_but_test_lines_are_kept(suite, folder):
    bad = [("", "a"), ("b " * 300, "c " * 300), ("Ja", "yes " * 20), ("", "")]
    odd = [("<s> <unk> ||| ▁", "</s> ▁x ||| y")]
    write_split(
        folder / "med",
        "all",
        pairs(50, "med") * 2 + [(f"{a}q" * bool(a), f"{b}q" * bool(b)) for a, b in bad] + odd,
    )
    write_split(folder / "med", "test", bad + bad)
    write_split(folder / "med", "dev", pairs(2, "dev"))
    task = suite().task(DE_EN, "news", "med")
    assert task.audit["dropped"]["med"] == {
        "empty": 2,
        "too long": 1,
        "lopsided": 1,
        "duplicate": 50,
    }
    assert list(task.in_test.pairs) == [(de.strip(), en.strip()) for de, en in bad + bad]
    assert list(task.in_parallel_all) == pairs(50, "med") + odd


def test_training_and_test_text_have_one_normal_form(tmp_path):
    for domain in ("out", "in"):
        for split in ("train", "dev", "test"):
            rows = [(f"ş{domain} ț{split}", f"ε\u0301{domain} \u1f71{split}")]
            write_split(tmp_path / "ro-el" / domain, split, rows, ("ro", "el"))
    task = open_suite(str(tmp_path), tmp_path / ".cache").task(Pair("ro", "el"), "out", "in")
    assert list(task.out_parallel) == [("șout țtrain", "\u03adout \u03actrain")]
    assert list(task.in_test.pairs) == [("șin țtest", "\u03adin \u03actest")]


def test_leaks_leave_every_training_resource_and_are_counted(suite, folder):
    test = [("Nimm 2 Tabletten.", "Take 2 tablets."), ("Kühl lagern.", "Keep cool.")]
    exact, folded = ("Ganz anders", "Take 2 tablets."), ("nimm 30 TABLETTEN", "Quite unlike")
    write_split(folder / "med", "test", test)
    write_split(folder / "med", "dev", test[1:] + pairs(1, "dev"))
    write_split(folder / "med", "all", [*pairs(20, "med"), test[0]])
    write_split(folder / "news", "train", [*pairs(9, "news"), exact, folded])
    write_split(folder / "news", "dev", pairs(1, "newsdev"))
    write_split(folder / "news", "test", pairs(1, "med"))
    write_split(folder / "web", "train", [*pairs(4, "web"), *pairs(1, "dev")])
    write(folder / "med" / "mono.en", text(["keep  cool!", "One", "Two"]))
    write(folder / "web" / "mono.de", text(["Keep cool.", "Eins"]))
    task = suite().task(DE_EN, "news", "med", extra_mono="web", selection_pool="web")
    assert_no_leak(task)
    assert list(task.in_test.pairs) == test
    assert {name: tuple(counts.values()) for name, counts in task.audit["leaks"].items()} == {
        "out-parallel": (1, 1),
        "out-mono": (2, 2),
        "in-mono-target": (0, 1),
        "in-mono-source": (0, 0),
        "in-parallel": (2, 0),
        "in-parallel-all": (2, 0),
        "extra-mono": (1, 0),
        "selection-pool": (1, 0),
    }
    assert list(task.in_dev.pairs) == pairs(1, "dev")
    assert task.audit["dropped"]["med"] == {"in dev, repeating a test line": 1}
    assert (list(task.extra_mono_source), len(task.selection_pool)) == (["Eins"], 4)


@pytest.mark.parametrize("pool", ["in", "med", "news+med"])
def test_pairs_hidden_in_the_selection_pool_are_in_no_other_resource(suite, pool):
    whole = set(suite().task(DE_EN, "news", "med").in_parallel_all)
    task = suite().task(DE_EN, "news", "med", selection_pool=pool)
    hidden, kept = set(task.selection_pool) & whole, set(task.in_parallel)
    assert hidden == whole - kept
    assert abs(len(hidden) - len(kept)) <= 2
    assert abs(len(task.in_mono_source) - len(task.in_mono_target)) <= 1
    others = {
        line for lines in training_lines(replace(task, selection_pool=None)) for line in lines
    }
    assert others.isdisjoint(side for pair in hidden for side in pair)
    assert "hidden in the selection pool" in task.split


def test_losing_most_of_the_training_text_to_the_audit_is_said(suite, folder, capsys):
    write_split(folder / "med", "all", [(f"Satz {n}", f"line {n}") for n in range(50)])
    write_split(folder / "med", "test", [("Satz 99", "line 99")])
    assert len(suite().task(DE_EN, "news", "med").in_parallel_all) == 0
    assert "only 0 of 50 lines of in-parallel-all remain" in capsys.readouterr().err


def test_monolingual_files_replace_the_halves_and_their_overlap_is_counted(suite, folder):
    write_split(folder / "med", "test", pairs(3, "test"))
    write_split(folder / "med", "dev", pairs(3, "dev"))
    write(folder / "med" / "mono.de", text(de for de, _ in pairs(7, "med")))
    write(
        folder / "med" / "mono.en.gz",
        gzip.compress(text(en for _, en in pairs(9, "med")[4:]).encode()),
    )
    task = suite().task(DE_EN, "news", "med")
    assert (len(task.in_mono_source), len(task.in_mono_target), len(task.in_parallel)) == (
        7,
        5,
        100,
    )
    assert task.audit["mono_overlap"] == 3


def test_a_resource_that_the_folder_lacks_is_empty(suite, folder):
    for domain in ("bare", "none"):
        write_split(folder / domain, "test", pairs(3, domain))
        write(folder / domain / "mono.en", f"Only {domain}\n")
    task = suite().task(DE_EN, "none", "bare")
    assert (list(task.in_mono_target), list(task.out_mono_target)) == (["Only bare"], ["Only none"])
    for empty in (task.in_mono_source, task.in_parallel, task.in_dev.pairs, task.out_parallel):
        assert list(empty) == []


def test_groups_are_held_out_whole_and_numbered(suite, folder):
    rows = [(*pair, word(n // 3)) for n, pair in enumerate(pairs(600, "med"))]
    write_split(folder / "med", "all", rows)
    task = suite().task(DE_EN, "news", "med")
    group = {de: name for de, _, name in rows}
    texts = (task.in_test.pairs.source, task.in_dev.pairs.source, task.in_parallel_all.source)
    assert [len({group[line] for line in lines}) for lines in texts] == [20, 10, 170]
    assert task.in_test.groups == tuple(n // 3 for n in range(60))


def test_pools_keep_their_parts_and_extra_text_comes_from_where_it_is_named(suite, folder):
    write_split(folder / "web", "train", pairs(40, "web"))
    task = suite().task(DE_EN, "news+web", "med", extra_mono="out")
    assert task.out_parallel.parts == (("news", 170), ("web", 34))
    assert task.extra_mono_target == task.out_mono_target
    other = suite().task(DE_EN, "news", "med", extra_mono="web")
    assert (len(other.extra_mono_source), len(other.extra_mono_target)) == (17, 17)
    with pytest.raises(InputError, match="no further text"):
        suite().task(DE_EN, "news", "med", extra_mono="in")
    write(folder / "med" / "extra.en", "More\n")
    assert list(suite().task(DE_EN, "news", "med", extra_mono="in").extra_mono_target) == ["More"]


@pytest.mark.parametrize("rehash_below", [0, 1 << 20])
def test_a_task_is_prepared_once_for_each_content(suite, folder, capsys, monkeypatch, rehash_below):
    monkeypatch.setattr(storage, "_REHASH_BELOW_BYTES", rehash_below)
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda _: suite().task(DE_EN, "news", "med"), range(3))
    assert others == [first, first]
    assert capsys.readouterr().err.count("Preparing") == 2
    write_split(folder / "med", "all", pairs(100, "medical"))
    changed = suite().task(DE_EN, "news", "med")
    assert changed.in_test != first.in_test
    assert changed.out_parallel == first.out_parallel
    assert capsys.readouterr().err == "Preparing de-en med\n"


def test_the_largest_domain_is_the_default_out_domain(suite, folder):
    write(folder / "words" / "mono.en", "x\n")
    write_split(folder.with_name("en-de") / "law", "test", pairs(1))
    assert suite().pairs() == [DE_EN, DE_EN.reversed()]
    assert suite().default_tasks(DE_EN.reversed()) == [("news", "med"), ("news", "law")]


def test_a_folder_with_one_domain_has_no_out_domain(tmp_path):
    write_split(tmp_path / "de-en" / "med", "all", pairs(100))
    suite = open_suite(str(tmp_path), tmp_path / ".cache")
    assert suite.default_tasks(DE_EN) == [("none", "med")]
    task = suite.task(DE_EN, "none", "med")
    assert (task.out_domain, len(task.in_parallel_all)) == ("none", 85)
    for empty in (task.out_parallel, task.out_mono_target, task.out_dev.pairs, task.out_test.pairs):
        assert list(empty) == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("med/dev.de", "x\n", "dev.de has no other side"),
        ("med/train.de", "x\n", "play the same part"),
        ("med/all.de", "x\n", "all.de has 1 lines and .*all.en has 100"),
        ("med/mono.de", b"\n\xfc\n", "line 2: .*Save the file as UTF-8"),
        ("../suite.toml", "format_version = 2", "format_version 2"),
        ("../en-de/med/mono.de", "x\n", "are one domain"),
    ],
)
def test_a_faulty_folder_is_refused(suite, folder, tmp_path, name, content, message):
    write(folder / name, content)
    with pytest.raises(InputError, match=message):
        suite().task(DE_EN, "news", "med")
    assert not list(tmp_path.rglob("*.partial"))


def test_a_file_with_an_unknown_name_is_mentioned(suite, folder, capsys):
    write_split(folder / "med", "valid", pairs(1))
    suite().task(DE_EN, "news", "med")
    assert "valid.de. The names read are" in capsys.readouterr().err


def test_an_in_domain_needs_a_test_set(suite, folder):
    write_split(folder / "med", "all", pairs(9))
    with pytest.raises(InputError, match=r"too few usable pairs \(9\)"):
        suite().task(DE_EN, "news", "med")


@pytest.mark.parametrize(
    ("pair", "out", "inside", "message"),
    [
        ("de-en", "new", "med", "Did you mean 'news'"),
        ("de-fr", "news", "med", "Valid: de-en, en-de"),
        ("de-en", "news+med", "med", "cannot be in the out domain too"),
        ("de-en", "news", "none", "Only the out domain can be none"),
        ("de-en", "opus:../x", "med", "names no corpus"),
    ],
)
def test_names_are_checked_before_any_work(suite, tmp_path, pair, out, inside, message):
    with pytest.raises(InputError, match=message):
        suite().check(Pair.parse(pair), out, inside)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    "task", [("a+b", "c"), ("opus:A+opus:B@v1", "c"), ("octopus", "opus:A"), ("opus:A", "opus:B")]
)
def test_a_task_is_parsed_around_opus_names(task):
    assert parse_task(":".join(task)) == task
    with pytest.raises(InputError, match="Write OUT:IN"):
        parse_task(task[0])


@pytest.mark.parametrize("domain", ["medical", "law", "it"])
def test_the_real_leaks_of_published_splits_are_removed(shared, tmp_path, domain):
    task = open_suite(str(shared / "corpora"), tmp_path).task(DE_EN, "travel", domain)
    assert len(task.in_test.pairs) == 2_000
    repeats = task.audit["dropped"][domain]["in dev, repeating a test line"]
    assert len(task.in_dev.pairs) == 2_000 - repeats > 1_850
    assert task.audit["leaks"]["in-parallel-all"]["exact"] >= 20
    assert_no_leak(task)
