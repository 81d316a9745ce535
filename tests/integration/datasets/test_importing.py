"""Imports that meet, and imports that are killed."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from sample_data import DE_EN, pairs, write_split
from sudden_death import dies_doing

from damt_bench.datasets.imports.user_data import import_domain
from damt_bench.datasets.readers.formats.aligned import read_aligned
from damt_bench.datasets.readers.inputs import Input, find_inputs
from damt_bench.datasets.readers.rows import ReadingOptions, Row
from damt_bench.datasets.suites.opening import open_suite


def importing(rows, name, suite):
    paths = write_split(suite.with_name(name), "corpus", rows)
    inputs, _ = find_inputs(paths, ReadingOptions(DE_EN))
    return lambda: import_domain(inputs, DE_EN, suite, "med", "append")


def stored(suite):
    return [row[:2] for row in read_aligned(*sorted(suite.glob("de-en/med/*.??")))]


def test_appends_at_the_same_time_lose_nothing(tmp_path):
    batches = {name: pairs(2_000, name) for name in "abcd"}
    calls = [importing(rows, name, tmp_path / "suite") for name, rows in batches.items()]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda call: call(), calls))
    assert sorted(stored(tmp_path / "suite")) == sorted(itertools.chain(*batches.values()))


def test_a_killed_import_adds_all_of_its_pairs_or_none(tmp_path):
    suite, old, new, later = tmp_path / "suite", pairs(5, "old"), pairs(5, "new"), pairs(1, "later")
    outcomes = set()
    for moment in itertools.count():
        shutil.rmtree(suite, ignore_errors=True)
        write_split(suite / "de-en" / "med", "all", old)
        if not dies_doing(importing(new, "new", suite), suite, moment):
            break
        if moment % 2:
            open_suite(str(suite), tmp_path / "cache")
            assert stored(suite) in (old, old + new)
        importing(later, "later", suite)()
        assert stored(suite) in (old + later, old + new + later)
        assert not list(suite.glob("*/*/all.*")) + list(suite.glob(".import-*"))
        outcomes.add(len(stored(suite)))
    assert outcomes == {6, 11}


def test_leftovers_of_an_alignment_add_to_the_halves(tmp_path):
    suite = tmp_path / "suite"
    importing(pairs(60), "pairs", suite)()
    before = open_suite(str(suite), tmp_path / "cache").task(DE_EN, "none", "med")
    rows = [Row("Gedruckt in Ulm", "")]
    leftovers = Input([], "documents", "mono", "de", lambda _: iter(rows), is_leftovers=True)
    import_domain([leftovers], DE_EN, suite, "med", "append")
    after = open_suite(str(suite), tmp_path / "cache").task(DE_EN, "none", "med")
    assert list(after.in_mono_source) == [*before.in_mono_source, "Gedruckt in Ulm"]
    assert after.in_mono_target == before.in_mono_target
    assert len(after.in_mono_target) == 25
    import_domain([replace(leftovers, is_leftovers=False)], DE_EN, suite, "med", "replace")
    own = open_suite(str(suite), tmp_path / "cache").task(DE_EN, "none", "med")
    assert list(own.in_mono_source) == ["Gedruckt in Ulm"]
