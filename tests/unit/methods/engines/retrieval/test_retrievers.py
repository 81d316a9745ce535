import numpy as np
import pytest

from damt_bench.methods.engines.retrieval.bm25 import Bm25
from damt_bench.methods.engines.retrieval.edit_distance import EditDistance
from damt_bench.methods.engines.retrieval.tfidf_index import Tfidf

LINES = ["open the file", "close the door now", "open the red file", "open the file", "..."]


@pytest.mark.parametrize("kind", [Bm25, EditDistance, Tfidf])
def test_the_nearest_come_first_and_then_the_earliest(kind):
    index = kind(LINES)
    assert index.nearest("Open the file!", 3) == [0, 3, 2]
    assert index.table(["door", "unheard of"]).argmax(axis=1).tolist() == [1, 0]
    assert len(index.nearest("door", 99)) == len(LINES)


def test_edit_distance_counts_words_and_is_zero_below_the_least():
    assert EditDistance(LINES).scores("open the blue file").tolist() == [0.75, 0.25, 0.75, 0.75, 0]
    assert EditDistance(LINES, 0.75).scores("open the blue file")[:2].tolist() == [0.75, 0]
    assert not EditDistance(LINES).scores("?").any()


def test_mean_scores_are_those_of_the_table():
    index = Tfidf(LINES)
    assert np.allclose(index.mean_scores(slice(2)), index.table(LINES[:2]).mean(axis=0))
