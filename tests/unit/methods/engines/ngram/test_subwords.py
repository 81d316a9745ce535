import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from damt_bench.methods.engines.ngram.subwords import SubwordModel

SIZE, END = 7, 3
SENTENCES = st.lists(st.lists(st.sampled_from([0, 1, 2, 4, 5]), max_size=8), min_size=1)


@given(SENTENCES, st.lists(st.sampled_from([0, 1, 2, 6]), max_size=6), st.integers(1, 5))
def test_rows_hold_the_score_of_every_next_token(sentences, prefix, order):
    subwords = SubwordModel.estimate(sentences, SIZE, END, order)
    states = subwords.start(1)
    for token in prefix:
        states = subwords.advance(states, np.array([token]))
    endings = [[] if token == END else [token] for token in range(SIZE)]
    lines = [" ".join(map(str, prefix + ending)) for ending in endings]
    expected = [subwords.model.word_scores([line])[len(prefix)] for line in lines]
    assert subwords.log_probabilities(states)[0] == pytest.approx(expected, abs=1e-5)


def test_a_stored_model_continues_each_sentence_of_a_batch(tmp_path):
    SubwordModel.estimate([[0, 1], [4, 5, 6]] * 5, SIZE, END).save(tmp_path)
    subwords = SubwordModel.load(tmp_path)
    start = subwords.start(2)
    states = subwords.advance(subwords.advance(start, np.array([0, 4])), np.array([1, 5]))
    assert subwords.log_probabilities(states).argmax(axis=1).tolist() == [END, 6]
    assert (start == subwords.start(2)).all()
