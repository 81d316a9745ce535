"""Interpolated modified Kneser-Ney (Chen and Goodman 1998), as KenLM's `lmplz` estimates it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.ngram.automaton import Ngrams, build
from damt_bench.methods.engines.ngram.model import NgramModel
from damt_bench.methods.engines.ngram.vocabulary import BEGIN, END, Vocabulary, learn_and_encode

FALLBACK_DISCOUNTS = (0.0, 0.5, 1.0, 1.5)
MAX_NGRAMS = 2**31 - 1  # States and positions are 32-bit.


class _Counts(NamedTuple):
    """The n-grams of one order. Contexts and suffixes are places in the order below."""

    contexts: NDArray[np.int32]
    words: NDArray[np.int32]
    suffixes: NDArray[np.int32]
    counts: NDArray[np.int32]


def estimate(
    lines: Iterable[str], order: int = 5, vocabulary: Vocabulary | None = None
) -> NgramModel:
    """Estimate a model in one pass over lines of words separated by white space.

    With a `vocabulary`, other words count as the unknown word, and its unseen words get their
    share of the probability. Only models of one vocabulary can be mixed or compared.
    """
    if vocabulary is None:
        vocabulary, tokens = learn_and_encode(lines)
    else:
        tokens = vocabulary.encode(lines)
    return estimate_encoded(tokens, order, vocabulary)


def estimate_encoded(tokens: NDArray[np.int32], order: int, vocabulary: Vocabulary) -> NgramModel:
    """Estimate a model from text that the vocabulary has encoded."""
    if order < 1:
        raise InputError(f"A language model's order must be at least 1, not {order}.")
    if not len(tokens):
        raise InputError("A language model needs at least one line of text, and there is none.")
    if len(tokens) > (limit := MAX_NGRAMS // order):
        raise InputError(f"A {order}-gram model takes at most {limit:,} words. Give less text.")
    return NgramModel(order, vocabulary, build(_smooth(_count(tokens, order, len(vocabulary)))))


def _count(tokens: NDArray[np.int32], order: int, size: int) -> list[_Counts]:
    """Return the adjusted counts of every order."""
    nothing = np.zeros(size, np.int32)
    seen = np.bincount(tokens, minlength=size).astype(np.int32)
    seen[BEGIN] = 0
    orders = [_Counts(nothing, np.arange(size, dtype=np.int32), nothing, seen)]
    ends = np.arange(len(tokens), dtype=np.int32)
    ending_at = tokens.copy()
    # Sorting by context and then by a position's rank among the words brings equal n-grams
    # together, and the two fit in one integer.
    by_word = _sort_pairs(tokens, ends)[1]
    rank = np.empty_like(ends)
    rank[by_word] = ends
    for _ in range(1, order):
        ends = ends[tokens[ends] != END] + np.int32(1)
        contexts, ranks = _sort_pairs(ending_at[ends - 1], rank[ends])
        ranked_ends = by_word[ranks]
        words = tokens[ranked_ends]
        is_first = np.ones(len(ends), np.bool_)
        is_first[1:] = (contexts[1:] != contexts[:-1]) | (words[1:] != words[:-1])
        ngrams = _Counts(
            contexts=contexts[is_first],
            words=words[is_first],
            suffixes=ending_at[ranked_ends[is_first]],
            counts=np.diff(np.flatnonzero(is_first), append=len(is_first)).astype(np.int32),
        )
        ending_at[ranked_ends] = np.cumsum(is_first, dtype=np.int32) - 1
        # Only n-grams that begin a sentence have no word to their left. They keep raw counts.
        below = orders[-1].counts
        words_to_the_left = np.bincount(ngrams.suffixes, minlength=len(below))
        np.copyto(below, words_to_the_left, where=words_to_the_left > 0)
        orders.append(ngrams)
    return orders


def _sort_pairs(
    firsts: NDArray[np.int32], seconds: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Sort the pairs, several times faster than `argsort` would."""
    pairs = firsts.astype(np.int64) << 32 | seconds
    pairs.sort()
    return (pairs >> 32).astype(np.int32), pairs.astype(np.int32)


def _discounts(counts: NDArray[np.int32]) -> NDArray[np.float64]:
    """Return the discounts for a count of 0, 1, 2, and 3 or more."""
    having = np.bincount(np.minimum(counts, 5), minlength=6)
    if having[1:4].all():
        times = np.arange(1, 4)
        scale = having[1] / (having[1] + 2 * having[2])
        discounts = times - (times + 1) * scale * having[2:5] / having[1:4]
        if (discounts > 0).all():
            return np.array([0.0, *discounts])
    return np.array(FALLBACK_DISCOUNTS)


def _smooth(orders: list[_Counts]) -> list[Ngrams]:
    """Interpolate each order with the one below. Empties the list as it goes, to free memory."""
    smoothed: list[Ngrams] = []
    probabilities = np.array([1 / (len(orders[0].words) - 1)])  # Uniform, without BEGIN.
    while orders:
        contexts, words, suffixes, counts = orders.pop(0)
        discounts = _discounts(counts)[np.minimum(counts, 3)]
        totals = np.bincount(contexts, counts, len(probabilities))
        freed = np.bincount(contexts, discounts, len(probabilities))
        backoffs = np.divide(freed, totals, out=np.ones(len(totals)), where=totals > 0)
        probabilities = probabilities[suffixes] * backoffs[contexts]
        probabilities += (counts - discounts) / totals[contexts]
        if smoothed:
            smoothed[-1].backoffs[:] = np.log(backoffs)
        scores = np.log(probabilities).astype(np.float32)
        smoothed.append(Ngrams(contexts, words, scores, np.zeros(len(words), np.float32)))
    smoothed[0].scores[BEGIN] = 0.0  # Never predicted; this is what `lmplz` writes.
    return smoothed
