"""The cosine of TF-IDF vectors, with the logarithm of each term's frequency."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from damt_bench.datasets.text.writing import words
from damt_bench.methods.engines.retrieval.retriever import Retriever, Scores


class Tfidf(Retriever):
    def __init__(self, lines: Iterable[str], terms: Callable[[str], list[str]] = words) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._vectoriser = TfidfVectorizer(analyzer=terms, sublinear_tf=True)
        self._vectors = self._vectoriser.fit_transform(lines)  # lines by terms

    def table(self, queries: Sequence[str]) -> Scores:
        return np.asarray((self._vectoriser.transform(queries) @ self._vectors.T).toarray())

    def mean_scores(self, part: slice) -> Scores:
        """Return each stored line's mean similarity to this part of the stored lines."""
        return np.asarray(self._vectors @ np.asarray(self._vectors[part].mean(axis=0)).ravel())
