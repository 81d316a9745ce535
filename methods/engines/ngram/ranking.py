"""Scores that say how like the in-domain text each line of a pool is. Low is good.

Texts are lines of words separated by white space, and are read more than once: pass lists or
handles, not generators. Blank lines score infinity, and change no other score.
"""

import heapq
import random
import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, compress

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.ngram.estimation import estimate
from damt_bench.methods.engines.ngram.kenlm_model import KenlmModel
from damt_bench.methods.engines.ngram.perplexity import LanguageModel, batches, cross_entropies
from damt_bench.methods.engines.ngram.vocabulary import Vocabulary
from damt_bench.methods.engines.retrieval.tfidf_index import Tfidf

RankingScores = NDArray[np.float64]
"""It holds a score for each line of a pool. Lower means more like the in domain."""
ORDER = 2
MIN_COUNT = 2


def moore_lewis(
    in_domain: Iterable[str],
    pool: Iterable[str],
    *,
    order: int = ORDER,
    seed: int = 1,
    kenlm: bool = False,
) -> RankingScores:
    """Score each line by its cross-entropy difference (Moore and Lewis 2010).

    A general model would know the lines of its own sample by heart, and rank them last. So the
    pool is halved by content, and each half is scored by a model of a sample of the other.
    """
    vocabulary = Vocabulary.of(in_domain, min_count=MIN_COUNT)
    if not vocabulary.words:
        raise InputError("No word occurs twice in the in-domain text. Give more of it.")
    size = sum(len(line.split()) + 1 for line in _filled(in_domain))
    first, second = _samples(_filled(pool), size, seed)
    if not first and not second:
        return np.array([np.inf for _ in pool])

    def model_of(lines: Iterable[str]) -> LanguageModel:
        model = estimate(lines, order, vocabulary)
        return KenlmModel.of(model) if kenlm else model

    inside, *generals = map(model_of, (_filled(in_domain), second or first, first or second))

    def score(lines: list[str]) -> RankingScores:
        scores, halves = cross_entropies(inside, lines), np.array([_half(line) for line in lines])
        for half, general in enumerate(generals):
            scores[halves == half] -= cross_entropies(general, [*compress(lines, halves == half)])
        return scores

    return _score_pool(pool, score)


def axelrod(
    in_domain: Sequence[Iterable[str]],
    pool: Sequence[Iterable[str]],
    *,
    order: int = ORDER,
    seed: int = 1,
    kenlm: bool = False,
) -> RankingScores:
    """Return the sum of each language's Moore-Lewis score (Axelrod, He and Gao 2011)."""
    sides = [
        moore_lewis(inside, side, order=order, seed=seed, kenlm=kenlm)
        for inside, side in zip(in_domain, pool, strict=True)
    ]
    return np.asarray(np.sum(sides, axis=0))


def cross_entropy_difference(
    inside: LanguageModel, general: LanguageModel, pool: Iterable[str]
) -> RankingScores:
    """Return the Moore-Lewis score under two models that exist already."""
    return _score_pool(
        pool, lambda lines: cross_entropies(inside, lines) - cross_entropies(general, lines)
    )


def tfidf(in_domain: Iterable[str], pool: Iterable[str]) -> RankingScores:
    """Score each line by its mean TF-IDF cosine with the pool, minus that with the in domain."""
    if not (count := sum(1 for _ in _filled(in_domain))):
        raise InputError("The in-domain text has no words.")
    index = Tfidf(_filled(chain(in_domain, pool)), str.split)
    is_filled = np.fromiter((bool(line.strip()) for line in pool), np.bool_)
    scores = np.full(len(is_filled), np.inf)
    if is_filled.any():
        difference = index.mean_scores(slice(count, None)) - index.mean_scores(slice(count))
        scores[is_filled] = difference[count:]
    return scores


def random_scores(count: int, seed: int = 1) -> RankingScores:
    """Return random scores, as a control."""
    return np.random.default_rng(seed).random(count)


def best_first(scores: RankingScores) -> NDArray[np.intp]:
    """Return the ranking, as line numbers from 0. Ties keep the pool's order."""
    return np.argsort(scores, kind="stable")


def _score_pool(pool: Iterable[str], score: Callable[[list[str]], RankingScores]) -> RankingScores:
    """Score in batches, and put blank lines last."""
    parts = [
        np.where([bool(line.strip()) for line in lines], score(lines), np.inf)
        for lines in batches(pool)
    ]
    return np.concatenate([np.empty(0), *parts])


def _filled(lines: Iterable[str]) -> Iterable[str]:
    return filter(str.strip, lines)


def _half(line: str) -> int:
    return zlib.crc32("".join(line.split()).encode()) % 2


def _samples(pool: Iterable[str], size: int, seed: int) -> list[list[str]]:
    """Return a random sample of `size` words from each half, or all of it, drawn in one pass."""
    draw = random.Random(seed).random
    heaps: list[list[tuple[float, int, str]]] = [[], []]
    spare = [-size, -size]
    for line in pool:
        half, length = _half(line), len(line.split()) + 1
        heapq.heappush(heaps[half], (draw(), length, line))
        spare[half] += length
        while spare[half] >= heaps[half][0][1]:
            spare[half] -= heapq.heappop(heaps[half])[1]
    return [[line for _, _, line in heap] for heap in heaps]
