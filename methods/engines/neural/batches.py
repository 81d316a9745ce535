"""Batches by token count."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from damt_bench.methods.engines.neural.sentences import Integers, Sentences, offsets_of

Domain = Literal["in", "out"]
"""The two domains of a task: `in`, which is adapted to, and `out`."""
Activity = Literal["translate", "denoise", "masked", "causal"]


@dataclass(frozen=True)
class Route:
    """The languages, domain and task of a batch."""

    source: str
    target: str
    domain: Domain = "in"
    task: Activity = "translate"


@dataclass(frozen=True)
class Batch:
    """Encoded sources and targets that are trained on together, with their route."""

    route: Route
    source: Sentences
    target: Sentences

    @property
    def target_tokens(self) -> int:
        """Each sentence's end token counts too."""
        return len(self.target.tokens) + len(self.target)

    def take(self, rows: Integers) -> "Batch":
        return replace(self, source=self.source.take(rows), target=self.target.take(rows))

    def split(self, parts: int) -> list["Batch"]:
        """Return up to `parts` batches of equal work, each with sentences of similar length."""
        sizes = self.source.lengths + self.target.lengths + 1
        order = np.argsort(sizes, kind="stable")
        return [self.take(rows) for rows in _even_runs(order, sizes, parts) if len(rows)]


def _even_runs(rows: Integers, sizes: Integers, parts: int) -> list[Integers]:
    ends = np.cumsum(sizes[rows])
    return np.split(rows, np.searchsorted(ends, np.arange(1, parts) * ends[-1] / parts, "right"))


class Sampler:
    """Endless shuffled passes over a corpus, cut into batches of about `tokens` tokens.

    A batch depends on its number alone, so a resumed run needs no state from here. Within
    `pool` successive batches, sentences of like length go together, to save padding.
    """

    def __init__(
        self, rows: Integers, sizes: Integers, tokens: int, pool: int, seed: tuple[int, ...]
    ) -> None:
        self._rows, self._sizes, self._tokens, self._seed = rows, sizes, tokens, seed
        self._total = int(sizes[rows].sum())
        self._pool = max(1, min(pool, self._total // tokens))
        self._epoch, self._order, self._offsets = -1, rows, offsets_of(sizes[rows])

    def rows(self, number: int) -> Integers:
        pool, place = divmod(number, self._pool)
        span = self._tokens * self._pool
        rows = self._between(pool * span, (pool + 1) * span)
        if self._pool == 1:
            return rows
        by_length = rows[np.argsort(self._sizes[rows], kind="stable")]
        turns = np.random.default_rng((*self._seed, 1, pool)).permutation(self._pool)
        batch: Integers = _even_runs(by_length, self._sizes, self._pool)[turns[place]]
        return batch if len(batch) else by_length[-1:]

    def _between(self, first: int, last: int) -> Integers:
        """Return the sentences that begin between two token counts of the endless stream."""
        found = []
        for epoch in range(first // self._total, math.ceil(last / self._total)):
            if epoch != self._epoch:
                self._epoch = epoch
                self._order = np.random.default_rng((*self._seed, 0, epoch)).permutation(self._rows)
                self._offsets = offsets_of(self._sizes[self._order])
            bounds = np.array([first, last]) - epoch * self._total
            start, end = np.searchsorted(self._offsets[:-1], bounds)
            found.append(self._order[start:end])
        rows = np.concatenate(found)
        # One sentence may span the whole range.
        return rows if len(rows) else self._order[start - 1 : start]
