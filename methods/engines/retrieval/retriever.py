"""The interface of every way to find stored lines that are like a new one."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]


class Retriever(ABC):
    """An index of lines, which a subclass takes as its first argument."""

    @abstractmethod
    def table(self, queries: Sequence[str]) -> Scores:
        """Return each query's similarity to each stored line, as queries by lines."""

    def scores(self, query: str) -> Scores:
        """Return the query's similarity to each stored line."""
        return np.asarray(self.table([query])[0])

    def nearest(self, query: str, count: int) -> list[int]:
        """Return the numbers of the most similar lines: the best first, and then the earliest."""
        scores = self.scores(query)
        if not (count := min(count, len(scores))):
            return []
        good = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        return list(good[np.argsort(-scores[good], kind="stable")[:count]].tolist())
