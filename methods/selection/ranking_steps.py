"""The steps that rank a pool of pairs and keep the best."""

import math

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.methods.engines.ngram.ranking import (
    RankingScores,
    axelrod,
    best_first,
    moore_lewis,
    random_scores,
    tfidf,
)
from damt_bench.methods.engines.ngram.selection import choose_cut, saturate, take
from damt_bench.methods.engines.ngram.words import Words


def score_moore_lewis(pool: Parallel, target: Text) -> RankingScores:
    return moore_lewis(Words(target), Words(pool.target), seed=step_context().seed)


def score_axelrod(pool: Parallel, source: Text, target: Text) -> RankingScores:
    return axelrod([Words(source), Words(target)], _sides(pool), seed=step_context().seed)


def score_tfidf(pool: Parallel, target: Text) -> RankingScores:
    return tfidf(Words(target), Words(pool.target))


def keep_best(
    pool: Parallel, scores: RankingScores, cut: float | Text, saturated: bool
) -> Parallel:
    """Keep the best pairs. `cut` is the fraction to keep, or the dev text that chooses it."""
    context, ranking = step_context(), best_first(scores)
    if isinstance(cut, Text):
        chosen = choose_cut(Words(pool.target), ranking, Words(cut))
        context.notes.update({"cut": chosen.fraction, "cut_curve": chosen.curve})
        if chosen.kept == len(pool):
            context.warn("Dev perplexity is lowest with the whole pool, so no pair was left out.")
        cut = chosen.fraction
    best, rest = np.split(ranking, [math.ceil(cut * len(pool))])
    if saturated:
        best = np.concatenate([best, saturate(_sides(pool), rest)])
    return _subset(pool, best)


def keep_random(pool: Parallel, like: Parallel) -> Parallel:
    return _subset(pool, best_first(random_scores(len(pool), step_context().seed))[: len(like)])


def _sides(pairs: Parallel) -> list[Words]:
    return [Words(pairs.source), Words(pairs.target)]


def _subset(pool: Parallel, numbers: NDArray[np.intp]) -> Parallel:
    context = step_context()
    context.notes["pairs"] = {"pool": len(pool), "selected": len(numbers)}
    source, target = (
        Text.write(take(side, numbers), side.language, context.folder)
        for side in (pool.source, pool.target)
    )
    return Parallel(source, target)
