"""The fuzzy match of translation tools: edit distance over words, without case or punctuation."""

import sys
from collections import Counter
from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from damt_bench.datasets.text.writing import words
from damt_bench.methods.engines.retrieval.retriever import Retriever, Scores

_ROUNDING = 1e-6


class EditDistance(Retriever):
    """An index of lines that finds the most similar by edit distance over words.

    Similarity is from 0 to 1. Below `least` it is given as 0, which is much faster.
    """

    def __init__(self, lines: Sequence[str], least: float = 0.0) -> None:
        split = [words(line) for line in lines]
        ranked = Counter(word for line in split for word in line).most_common()
        # rapidfuzz compares strings fastest, so each word is spelled as one character.
        self._letters = {
            word: chr(rank % sys.maxunicode + 1) for rank, (word, _) in enumerate(ranked)
        }
        self._lines = list(map(self._spelled, split))
        self._cutoff = max(0.0, least - _ROUNDING)

    def table(self, queries: Sequence[str]) -> Scores:
        spelled = [self._spelled(words(query)) for query in queries]
        scorer = Levenshtein.normalized_similarity
        table = cdist(
            spelled, self._lines, scorer=scorer, score_cutoff=self._cutoff, dtype=np.float64
        )
        table[[not query for query in spelled]] = 0  # A line with no words is like no other.
        return np.asarray(table.round(6))

    def _spelled(self, line: list[str]) -> str:
        return "".join([self._letters.get(word, "\0") for word in line])
