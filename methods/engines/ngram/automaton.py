"""A back-off model as an automaton in flat arrays, and its compiled queries.

A state stands for the longest suffix of the history that can still change a score, so histories
with equal states may be recombined. An arc is an n-gram. All scores are natural logarithms.

The kernels share this file because numba's cache notices changes only in a function's own file.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from damt_bench.methods.engines.ngram.vocabulary import BEGIN

NO_CONTEXT = 0
# An arc's key is its state in the high half and its word in the low half.
ARC = np.dtype([("key", "<i8"), ("score", "<f4"), ("next", "<i4")], align=True)
# `followers` has bit (word % 64) set for each arc, which spares most look-ups that would fail.
STATE = np.dtype([("backoff", "<f4"), ("shorter", "<i4"), ("followers", "<i8")], align=True)
SLOTS_PER_ARC = 1.6
_FREE = 0
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class Automaton(NamedTuple):
    unigrams: NDArray[np.void]  # The arcs of NO_CONTEXT, indexed by word.
    arcs: NDArray[np.void]  # All other arcs, in a hash table with linear probing.
    states: NDArray[np.void]  # Shorter contexts come first.
    start: int  # The state at the beginning of a sentence.


class Ngrams(NamedTuple):
    """The n-grams of one order. Unigrams are the whole vocabulary, in its order."""

    contexts: NDArray[np.int32]  # Where all but the last word stand in the order below.
    words: NDArray[np.int32]
    scores: NDArray[np.float32]  # NaN for an n-gram that is there only as a context.
    backoffs: NDArray[np.float32]


@njit(cache=True, nogil=True)
def _slot(arcs: NDArray[np.void], key: int) -> int:
    """Return the key's slot, or the free slot where it belongs."""
    half = np.uint64(32)
    slot = np.int64(((np.uint64(key) * _GOLDEN_RATIO) >> half) * np.uint64(len(arcs)) >> half)
    while arcs[slot]["key"] != key and arcs[slot]["key"] != _FREE:
        slot += 1
        if slot == len(arcs):
            slot = np.int64(0)
    return int(slot)


@njit(cache=True, nogil=True)
def score_word(model: Automaton, state: int, word: int) -> tuple[float, int]:
    """Return the word's log probability in this state, and the state after it."""
    backoff = 0.0
    while state != NO_CONTEXT:
        context = model.states[state]
        if context["followers"] >> (word & 63) & 1:
            arc = model.arcs[_slot(model.arcs, state << 32 | word)]
            if arc["key"] != _FREE:
                return backoff + arc["score"], arc["next"]
        backoff += context["backoff"]
        state = context["shorter"]
    arc = model.unigrams[word]
    return backoff + arc["score"], arc["next"]


@njit(cache=True, nogil=True)
def score_tokens(model: Automaton, tokens: NDArray[np.int32], scores: NDArray[np.float32]) -> None:
    """Fill in the score of each token of encoded text. `BEGIN` is given, so it scores 0."""
    state = start = model.unigrams[BEGIN]["next"]
    for position in range(len(tokens)):
        if tokens[position] == BEGIN:
            scores[position], state = 0.0, start
        else:
            scores[position], state = score_word(model, state, tokens[position])


@njit(cache=True, nogil=True)
def advance(
    model: Automaton,
    states: NDArray[np.int32],
    words: NDArray[np.int32],
    scores: NDArray[np.float32],
) -> None:
    """Advance each state in place by its own word, and fill in that word's score."""
    for index in range(len(states)):
        scores[index], states[index] = score_word(model, states[index], words[index])


@njit(cache=True, nogil=True)
def _insert(model: Automaton, arcs: NDArray[np.void]) -> None:
    for index in range(len(arcs)):
        key = arcs[index]["key"]
        model.arcs[_slot(model.arcs, key)] = arcs[index]
        model.states[key >> 32]["followers"] |= 1 << (key & 63)


def build(orders: list[Ngrams]) -> Automaton:
    """Compile n-grams, unigrams first. Empties the list as it goes, to free memory."""
    is_state = [ngrams.backoffs != 0 for ngrams in orders]
    for below, ngrams in zip(is_state, orders[1:], strict=False):
        below[ngrams.contexts] = True
    is_state[-1][:] = False
    longer = sum(len(ngrams.words) for ngrams in orders[1:])
    model = Automaton(
        unigrams=np.zeros(len(orders[0].words), ARC),
        arcs=np.zeros(int(longer * SLOTS_PER_ARC) + 1, ARC),
        states=np.zeros(1 + sum(map(np.count_nonzero, is_state)), STATE),
        start=NO_CONTEXT,
    )
    reached, first = np.array([NO_CONTEXT], np.int32), NO_CONTEXT + 1
    for order, becomes_state in enumerate(is_state, 1):
        ngrams = orders.pop(0)
        sources = reached[ngrams.contexts]
        arcs = model.unigrams if order == 1 else np.empty(len(sources), ARC)
        arcs["key"] = sources.astype(np.int64) << 32 | ngrams.words
        arcs["score"] = ngrams.scores
        # The lower orders are complete, so backing off leads to each n-gram's longest suffix.
        reached = model.states["shorter"][sources]
        if order > 1:
            backed_off = np.empty(len(sources), np.float32)
            advance(model, reached, ngrams.words, backed_off)
            blank = np.isnan(ngrams.scores)
            arcs["score"][blank] = model.states["backoff"][sources[blank]] + backed_off[blank]
        stop = first + int(np.count_nonzero(becomes_state))
        model.states["backoff"][first:stop] = ngrams.backoffs[becomes_state]
        model.states["shorter"][first:stop] = reached[becomes_state]
        reached[becomes_state] = np.arange(first, stop, dtype=np.int32)
        arcs["next"], first = reached, stop
        if order > 1:
            _insert(model, arcs)
    return model._replace(start=int(model.unigrams["next"][BEGIN]))


def sorted_arcs(model: Automaton) -> NDArray[np.void]:
    """Return every n-gram, by state and then by word, and so with the lower orders first."""
    arcs = model.arcs[model.arcs["key"] != _FREE]
    return np.concatenate([model.unigrams, arcs[np.argsort(arcs["key"])]], dtype=ARC)
