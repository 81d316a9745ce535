"""Tuning: decode, add the n-best lists to those of earlier rounds, optimise, and again."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.bleu import WIDTH, statistics
from damt_bench.methods.engines.phrase.candidates import Candidates
from damt_bench.methods.engines.phrase.decoder import decode, spell
from damt_bench.methods.engines.phrase.mira import optimise
from damt_bench.methods.engines.phrase.model import Weights
from damt_bench.methods.engines.phrase.settings import PhraseSettings


class Round(NamedTuple):
    weights: Weights
    quality: float


def tune(
    dev: Candidates,
    references: Sequence[str],
    weights: Weights,
    settings: PhraseSettings,
    judge: Callable[[list[str]], float],
    seed: int = 1,
    threads: int = 1,
) -> list[Round]:
    """Each round's weights, the start weights first, and what `judge` makes of their output.

    A round can be worse than the one before it, so take the `best` and not the last.
    """
    random = np.random.default_rng(seed)
    numbers = dict(zip(dev.vocabulary, count()))
    encoded = [
        np.array([numbers.get(word, -1) for word in line.split()], np.int32) for line in references
    ]
    lists = [np.empty((0, WIDTH + len(weights)))] * len(references)
    rounds: list[Round] = []
    while True:
        is_last = len(rounds) == settings.rounds
        found = decode(dev, weights, settings, 1 if is_last else settings.n_best, threads)
        rounds.append(Round(weights, judge([spell(dev, each) for each in found])))
        if is_last:
            return rounds
        known = sum(map(len, lists))
        for sentence, (each, reference) in enumerate(zip(found, encoded, strict=True)):
            rows = np.hstack([statistics(each, reference), each.features.round(4)])
            lists[sentence] = _distinct(np.concatenate([lists[sentence], rows]))
        if sum(map(len, lists)) == known:
            return rounds
        weights = optimise(lists, weights, random)


def best(rounds: Sequence[Round]) -> Round:
    return max(rounds, key=lambda each: each.quality)


def _distinct(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    whole_rows = rows.view(np.dtype((np.void, rows.strides[0])))
    return rows[np.unique(whole_rows, return_index=True)[1]]
