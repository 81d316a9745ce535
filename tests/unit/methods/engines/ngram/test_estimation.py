import json
import shutil

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from ngram_twin import KneserNey, domain_lines

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.ngram.automaton import NO_CONTEXT, score_word
from damt_bench.methods.engines.ngram.estimation import estimate, estimate_encoded
from damt_bench.methods.engines.ngram.model import NgramModel
from damt_bench.methods.engines.ngram.perplexity import cross_entropies, perplexity
from damt_bench.methods.engines.ngram.vocabulary import BEGIN, Vocabulary

WORDS = st.sampled_from(["a", "b", "c", "δ", "<s>", "</s>", "<unk>"])
TEXTS = st.lists(st.lists(WORDS, max_size=8).map(" ".join), min_size=1, max_size=25)


def state_after(model, text, state=NO_CONTEXT):
    for word in model.vocabulary.ids(text.split()):
        _, state = score_word(model.automaton, np.int32(state), word)
    return state


@given(TEXTS, TEXTS, st.integers(1, 6))
@example(["a b", "b c", "c", "a c b"], ["a b c"], 5)
@example(["a b c"] * 50, ["a b c", "c b a"], 5)
@example(["", " ", ""], ["", "a"], 5)
@example(["a b " * 250], ["b a " * 250], 5)
def test_scores_equal_the_plain_python_twin(train, test, order):
    lines = [*train, *test, "a unseen b"]
    expected = KneserNey(train, order).word_scores(lines)
    assert estimate(iter(train), order).word_scores(lines) == pytest.approx(expected, abs=1e-5)


def test_estimated_discounts_equal_the_twins():
    train, test = domain_lines("law", 150), domain_lines("law", 20, seed=1)
    twin = KneserNey(train, 3)
    assert twin.discounts[1] != [0, 0.5, 1, 1.5]
    assert estimate(train, 3).word_scores(test) == pytest.approx(twin.word_scores(test), abs=1e-5)


def test_a_case_worked_by_hand():
    # Unigrams: a, b and the end each follow one word, so each has 0.5/3 + 0.5/4 = 7/24.
    # Each bigram is alone in its context: 0.5 + 0.5 * 7/24 if seen, and 0.5 * 7/24 if not.
    model = estimate(["a b"], 2)
    assert perplexity(model, ["a b"]) == pytest.approx(48 / 31)
    assert np.exp(cross_entropies(model, ["b a", "", "a b"])) == pytest.approx(
        [48 / 7, 48 / 7, 48 / 31]
    )


@given(TEXTS, st.integers(1, 4), st.sampled_from([None, Vocabulary(["a", "b", "unseen"])]))
def test_every_state_is_a_distribution(train, order, vocabulary):
    model = estimate(train, order, vocabulary)
    words = np.delete(np.arange(len(model.vocabulary), dtype=np.int32), BEGIN)
    for state in np.arange(len(model.automaton.states), dtype=np.int32):
        scores = [score_word(model.automaton, state, word)[0] for word in words]
        assert np.exp(scores).sum() == pytest.approx(1, abs=1e-5)


def test_states_forget_what_cannot_matter():
    model = estimate(["a b c d", "x b c e"], 3)
    assert state_after(model, "a b c") == state_after(model, "x b c")
    assert state_after(model, "a b") != state_after(model, "x b")
    assert state_after(model, "d b") == state_after(model, "b")
    assert state_after(model, "a b unseen") == NO_CONTEXT


def test_input_outside_the_limits_is_refused():
    with pytest.raises(InputError, match="at most 429,496,729 words"):
        estimate_encoded(np.broadcast_to(np.int32(BEGIN), 500_000_000), 5, Vocabulary([]))
    with pytest.raises(InputError, match="at least one line"):
        estimate([])
    with pytest.raises(InputError, match="at least 1"):
        estimate(["a"], 0)
    with pytest.raises(InputError, match="at least one line"):
        perplexity(estimate(["a"]), [])


def test_a_loaded_model_scores_alike_and_shares_its_files(tmp_path):
    lines = [*domain_lines("law", 30), "<s> δ"]
    model = estimate(lines)
    model.save(tmp_path / "first")
    loaded = NgramModel.load(tmp_path / "first")
    loaded.save(tmp_path / "first")
    loaded.save(tmp_path / "second")
    assert (tmp_path / "first/arcs.npy").samefile(tmp_path / "second/arcs.npy")
    estimate(["another model"]).save(tmp_path / "first")
    shutil.rmtree(tmp_path / "first")
    loaded.save(tmp_path / "third")
    for name in ("second", "third"):
        copy = NgramModel.load(tmp_path / name)
        assert (copy.word_scores(lines) == model.word_scores(lines)).all()


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "ngram.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="newer damt-bench"):
        NgramModel.load(tmp_path)
