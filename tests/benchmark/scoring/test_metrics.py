import random

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.metrics.lib_ter import translation_edit_rate

from damt_bench.scoring import statistics_store as store
from damt_bench.scoring.metrics import (
    METRICS,
    corpus_score,
    measure,
    scores_of_totals,
    signature,
    tokenizer_for,
)
from damt_bench.scoring.ter import count_edits

THEIRS = {"bleu": BLEU(), "chrf2": CHRF(), "chrf1": CHRF(beta=1), "ter": TER()}
LINE = st.lists(st.sampled_from(["a", "A", "bb", "cc.", "dä", "10⁶"]), max_size=9).map(" ".join)


def assert_equal_to_sacrebleu(output, references):
    measured = measure([output], references)
    for metric, theirs in THEIRS.items():
        wanted = pytest.approx(theirs.corpus_score(output, references).score, abs=1e-9)
        assert corpus_score(metric, measured[metric][0]) == wanted
        assert scores_of_totals(metric, measured[metric].sum(axis=1))[0] == wanted
        assert signature(metric, len(references)) == str(theirs.get_signature())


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


def test_languages_without_spaces_get_their_own_tokeniser():
    assert [tokenizer_for(it) for it in ("en", "zh_Hans", "ja-JP")] == ["13a", "zh", "char"]


def test_statistics_are_stored_under_all_that_they_depend_on(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(store, "measure", lambda *given: calls.append(1) or measure(*given))

    def edits(output="a b c.", reference="a b d.", **options):
        return store.sentence_statistics([[output]], [[reference]], tmp_path, **options)[0]["ter"]

    assert edits().tolist() == edits().tolist() == [[1, 3]]
    assert len(calls) == 1
    assert edits(output="x b c.")[0, 0] == 2
    assert edits(reference="a b c.")[0, 0] == 0
    edits(tokenize="none")
    assert len(calls) == 4


@pytest.mark.parametrize("damage", [lambda it: b"", lambda it: it[:-40], lambda it: it[::-1]])
def test_damaged_statistics_are_computed_again(tmp_path, damage):
    arguments = [["a b c"]], [["a b d"]], tmp_path
    store.sentence_statistics(*arguments)
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert store.sentence_statistics(*arguments)[0]["ter"].tolist() == [[1, 3]]


def test_work_in_parts_keeps_the_order(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SENTENCES_PER_JOB", 2)
    monkeypatch.setattr(store, "LEAST_LINES_FOR_WORKERS", 1)
    outputs = [["a " * n for n in range(5)], ["a b " * n for n in range(5)]]
    with joblib.parallel_config("threading"):
        found = store.sentence_statistics(outputs, [["a a b"] * 5], tmp_path)
    whole = measure(outputs, [["a a b"] * 5])
    for metric in METRICS:
        assert np.array_equal([it[metric] for it in found], whole[metric])
