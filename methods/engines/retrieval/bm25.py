"""Okapi BM25, with Lucene's inverse document frequency, which is never negative."""

from collections.abc import Sequence

import numpy as np

from damt_bench.datasets.text.writing import words
from damt_bench.methods.engines.retrieval.retriever import Retriever, Scores

_K1, _B = 1.5, 0.75


def _terms(line: str) -> list[str]:
    return words(line) or [line]


class Bm25(Retriever):
    def __init__(self, lines: Sequence[str]) -> None:
        from sklearn.feature_extraction.text import CountVectorizer

        self._vectoriser = CountVectorizer(analyzer=_terms, dtype=np.float64)
        counts = self._vectoriser.fit_transform(lines).tocoo()  # lines by terms
        lengths = np.bincount(counts.row, counts.data)
        holding = np.bincount(counts.col)
        rarity = np.log1p((len(lines) - holding + 0.5) / (holding + 0.5))
        saturation = _K1 * (1 - _B + _B * lengths[counts.row] / lengths.mean())
        counts.data = rarity[counts.col] * counts.data * (_K1 + 1) / (counts.data + saturation)
        self._weights = counts.T.tocsr()  # terms by lines

    def table(self, queries: Sequence[str]) -> Scores:
        return np.asarray((self._vectoriser.transform(queries) @ self._weights).toarray())
