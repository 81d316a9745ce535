import random

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.lib_ter import translation_edit_rate

from damt_bench.datasets.text.writing import CHINESE
from damt_bench.metrics.edit_count import count_edits
from damt_bench.metrics.metric import EvaluationSet
from damt_bench.metrics.metric_registry import metric_named
from damt_bench.scoring import statistics_store as store

THEIRS = {"bleu": BLEU(), "chrf2": CHRF(), "chrf1": CHRF(beta=1), "ter": TER()}
LINE = st.lists(st.sampled_from(["a", "A", "bb", "cc.", "dä", "10⁶"]), max_size=9).map(" ".join)


def assert_equal_to_sacrebleu(output, references):
    test = EvaluationSet(references)
    for name, theirs in THEIRS.items():
        metric, wanted = metric_named(name), theirs.corpus_score(output, references).score
        assert metric.score(metric.statistics([output], test)[0]) == pytest.approx(wanted, abs=1e-9)
        assert metric.signature(test) == str(theirs.get_signature())


def stored(folder, systems, references, name="ter", **terms):
    kept = store.StatisticsStore(folder, EvaluationSet([references], **terms))
    return [each[name] for each in kept.statistics([metric_named(name)], systems)]


@given(st.lists(st.tuples(LINE, LINE, LINE), min_size=1, max_size=4), st.integers(1, 2))
def test_scores_and_signatures_equal_sacrebleus(lines, count):
    output, *references = map(list, zip(*lines, strict=True))
    assert_equal_to_sacrebleu(output, references[:count])


def test_scores_equal_sacrebleus_on_real_outputs(shared):
    names = ["reference.de", "newstest2017.KIT.4950.en-de", "newstest2017.online-F.0.en-de"]
    *references, output = (
        (shared / "oracles/wmt17" / name).read_text("utf-8").split("\n")[:120] for name in names
    )
    assert_equal_to_sacrebleu(output, references)


def test_a_shift_is_one_edit():
    assert count_edits(list("cdab"), list("abcd")) == 1
    assert count_edits(list("cdabx"), list("abcd")) == 2


@pytest.mark.parametrize(
    ("lengths", "vocabulary", "cases"),
    [
        pytest.param((8, 8), 3, 200, id="ties"),
        pytest.param((30, 34), 2, 1, id="the limit on tries"),
        pytest.param((70, 20), 25, 2, id="outside the band"),
        pytest.param((2, 130), 9, 3, id="a widened band"),
        pytest.param((120, 1), 3, 2, id="one reference word"),
    ],
)
def test_edit_counts_equal_sacrebleus(lengths, vocabulary, cases):
    chance = random.Random(1)
    for _ in range(cases):
        output, reference = ([str(chance.randrange(vocabulary)) for _ in range(n)] for n in lengths)
        assert count_edits(output, reference) == translation_edit_rate(output, reference)[0]


@pytest.mark.parametrize(("distance", "edits"), [(50, 1), (51, 2)])
def test_a_word_is_shifted_only_so_far(distance, edits):
    reference = [str(word) for word in range(distance + 1)]
    output = [*reference[1:], reference[0]]
    assert count_edits(output, reference) == translation_edit_rate(output, reference)[0] == edits


def test_statistics_are_stored_under_all_that_they_depend_on(tmp_path, monkeypatch):
    calls, measure = [], store.measure
    monkeypatch.setattr(store, "measure", lambda *given: calls.append(1) or measure(*given))

    def edits(output="a b c.", reference="a b d.", **terms):
        return stored(tmp_path, [[output]], [reference], **terms)[0]

    assert edits().tolist() == edits().tolist() == [[1, 3]]
    assert len(calls) == 1
    assert edits(output="x b c.")[0, 0] == 2
    assert edits(reference="a b c.")[0, 0] == 0
    edits(writing=CHINESE)
    assert len(calls) == 4


@pytest.mark.parametrize("damage", [lambda it: b"", lambda it: it[:-40], lambda it: it[::-1]])
def test_damaged_statistics_are_computed_again(tmp_path, damage):
    arguments = tmp_path, [["a b c"]], ["a b d"]
    stored(*arguments)
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert stored(*arguments)[0].tolist() == [[1, 3]]


def test_work_in_parts_keeps_the_order(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SENTENCES_PER_JOB", 2)
    monkeypatch.setattr(store, "LEAST_LINES_FOR_WORKERS", 1)
    outputs = [["a " * n for n in range(5)], ["a b " * n for n in range(5)]]
    with joblib.parallel_config("threading"):
        found = stored(tmp_path, outputs, ["a a b"] * 5)
    whole = metric_named("ter").statistics(outputs, EvaluationSet([["a a b"] * 5]))
    assert np.array_equal(found, whole)
