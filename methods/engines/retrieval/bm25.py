"""Okapi BM25, with Lucene's inverse document frequency, which is never negative."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from damt_bench.datasets.text.writing import words

_K1, _B = 1.5, 0.75


def _terms(line: str) -> list[str]:
    return words(line) or [line]


class Bm25:
    def __init__(self, lines: Sequence[str]) -> None:
        self._vectoriser = CountVectorizer(analyzer=_terms, dtype=np.float64)
        counts = self._vectoriser.fit_transform(lines).tocoo()  # lines by terms
        lengths = np.bincount(counts.row, counts.data)
        holding = np.bincount(counts.col)
        rarity = np.log1p((len(lines) - holding + 0.5) / (holding + 0.5))
        saturation = _K1 * (1 - _B + _B * lengths[counts.row] / lengths.mean())
        counts.data = rarity[counts.col] * counts.data * (_K1 + 1) / (counts.data + saturation)
        self._weights = counts.T.tocsr()  # terms by lines

    def scores(self, query: str) -> np.ndarray:
        return np.asarray((self._vectoriser.transform([query]) @ self._weights).toarray()[0])

    def nearest(self, query: str, count: int) -> list[int]:
        """The best first and, of equals, the earliest."""
        scores = self.scores(query)
        count = min(count, len(scores))
        good = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        return list(good[np.argsort(-scores[good], kind="stable")[:count]].tolist())
