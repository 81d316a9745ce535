"""IBM model 2 with a prior that favours the diagonal (Dyer, Chahuneau and Smith 2013).

Each word of the `explained` side picks one word of the `given` side, or none. The work is laid
out by word type, not by sentence: one type's probabilities are spread over a dense array and all
its occurrences are then visited. That needs no hashing, and since a type belongs to one thread,
the result does not depend on their number.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.compiling import in_threads, inlined, kernel
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText

UNALIGNED = -1
_ITERATIONS = 5
_UNALIGNED_PRIOR = 0.08
_DIRICHLET_PRIOR = 0.01
_START_TENSION = 4.0
_TENSION_RANGE = (0.1, 14.0)
_TENSION_STEPS = 8
_TENSION_RATE = 20.0


class _Corpus(NamedTuple):
    given: NDArray[np.int32]
    given_offsets: NDArray[np.int64]
    explained_offsets: NDArray[np.int64]
    sentence_of: NDArray[np.int32]  # For each explained token.
    occurrences: NDArray[np.int64]  # The explained tokens, type by type.
    first_occurrence: NDArray[np.int64]


class _Model(NamedTuple):
    """For each explained type, the given types that it meets. The last of them is the null word."""

    first: NDArray[np.int64]
    partners: NDArray[np.int32]
    counts: NDArray[np.float32]
    scales: NDArray[np.float64]  # For each given type, what turns a count into a probability.


class _Scratch(NamedTuple):
    probabilities: NDArray[np.float64]  # By given type.
    counts: NDArray[np.float64]
    posterior: NDArray[np.float64]  # By position in the given sentence.


class _Outcome(NamedTuple):
    choices: NDArray[np.int32]  # For each explained token.
    distances: NDArray[np.float64]  # For each explained type, expected, from the diagonal.


def best_links(given: TokenisedText, explained: TokenisedText, threads: int) -> NDArray[np.int32]:
    """Return the position of each explained token's partner in the given sentence."""
    types, width = len(explained.vocabulary), len(given.vocabulary) + 1
    corpus = _Corpus(
        given.words,
        given.offsets,
        explained.offsets,
        np.repeat(np.arange(len(explained), dtype=np.int32), explained.lengths),
        np.argsort(explained.words, kind="stable"),
        np.append(0, np.bincount(explained.words, minlength=types).cumsum()),
    )
    model = _uniform_model(corpus, width, threads)
    outcome = _Outcome(np.empty(len(explained.words), np.int32), np.zeros(types))
    longest, tension = int(given.lengths.max(initial=0)), _START_TENSION

    def expect(share: int) -> None:
        scratch = _Scratch(np.zeros(width), np.zeros(width), np.zeros(longest))
        _expect(corpus, model, tension, np.arange(share, types, threads), scratch, outcome)

    for iteration in range(_ITERATIONS):
        in_threads(expect, range(threads), threads)
        if iteration < _ITERATIONS - 1:
            model.scales[:] = 0
            _rescale(model)
        if 0 < iteration < _ITERATIONS - 1:
            tension = _fit_tension(tension, outcome.distances.sum(), given, explained)
    return outcome.choices


def _uniform_model(corpus: _Corpus, width: int, threads: int) -> _Model:
    types = len(corpus.first_occurrence) - 1
    sizes, first = np.zeros(types, np.int64), np.zeros(types + 1, np.int64)
    partners = np.empty(0, np.int32)

    def collect(share: int) -> None:
        words = np.arange(share, types, threads)
        _collect_partners(corpus, words, np.full(width, -1), first, partners, sizes)

    in_threads(collect, range(threads), threads)
    first[1:] = sizes.cumsum()
    partners = np.empty(first[-1], np.int32)
    in_threads(collect, range(threads), threads)
    return _Model(first, partners, np.ones(len(partners), np.float32), np.ones(width))


@kernel
def _collect_partners(
    corpus: _Corpus,
    words: NDArray[np.int64],
    last_met: NDArray[np.int64],
    first: NDArray[np.int64],
    partners: NDArray[np.int32],
    sizes: NDArray[np.int64],
) -> None:
    """Count each word's partners, and list them if there is room."""
    for word in words:
        size = 0
        for occurrence in range(corpus.first_occurrence[word], corpus.first_occurrence[word + 1]):
            sentence = corpus.sentence_of[corpus.occurrences[occurrence]]
            for token in range(corpus.given_offsets[sentence], corpus.given_offsets[sentence + 1]):
                partner = corpus.given[token]
                if last_met[partner] != word:
                    last_met[partner] = word
                    if len(partners):
                        partners[first[word] + size] = partner
                    size += 1
        if len(partners):
            partners[first[word] + size] = len(last_met) - 1
        sizes[word] = size + 1


@inlined
def _exp_digamma(x: float) -> float:
    """Return variational Bayes's stand-in for a count: about x - 1/2, and tiny for small x."""
    # digamma(x) = digamma(x + 3) - 1/x - 1/(x + 1) - 1/(x + 2), and from 3 up a series will do.
    reciprocals = (3 * x * x + 6 * x + 2) / (x * (x + 1) * (x + 2))
    return float((x + 2.5 + 1 / (24 * (x + 2.5))) * np.exp(-reciprocals))


@kernel
def _rescale(model: _Model) -> None:
    for entry in range(len(model.partners)):
        model.scales[model.partners[entry]] += model.counts[entry] + _DIRICHLET_PRIOR
    for word in range(len(model.scales)):
        model.scales[word] = 1 / _exp_digamma(max(model.scales[word], _DIRICHLET_PRIOR))


@kernel
def _expect(
    corpus: _Corpus,
    model: _Model,
    tension: float,
    words: NDArray[np.int64],
    scratch: _Scratch,
    outcome: _Outcome,
) -> None:
    """Replace these words' counts by those expected under the model that the counts define."""
    for word in words:
        for entry in range(model.first[word], model.first[word + 1]):
            partner = model.partners[entry]
            weight = _exp_digamma(model.counts[entry] + _DIRICHLET_PRIOR)
            scratch.probabilities[partner] = weight * model.scales[partner]
            scratch.counts[partner] = 0.0
        outcome.distances[word] = 0.0
        for occurrence in range(corpus.first_occurrence[word], corpus.first_occurrence[word + 1]):
            token = corpus.occurrences[occurrence]
            outcome.choices[token], distance = _explain(corpus, token, tension, scratch)
            outcome.distances[word] += distance
        for entry in range(model.first[word], model.first[word + 1]):
            model.counts[entry] = scratch.counts[model.partners[entry]]


@inlined
def _explain(corpus: _Corpus, token: int, tension: float, scratch: _Scratch) -> tuple[int, float]:
    """Share one token among its possible partners. Returns the best, and the mean distance."""
    sentence = corpus.sentence_of[token]
    start, own_start = corpus.given_offsets[sentence], corpus.explained_offsets[sentence]
    length = corpus.given_offsets[sentence + 1] - start
    if length == 0:
        return UNALIGNED, 0.0
    place = (token - own_start + 1) / (corpus.explained_offsets[sentence + 1] - own_start)
    # The prior, exp(-tension * distance), is the lesser of a rising and a falling series.
    step = np.exp(tension / length)
    rising = np.exp(-tension * place)
    falling, back_step = 1 / rising, 1 / step
    prior_total, total, best, choice = 0.0, 0.0, 0.0, UNALIGNED
    for position in range(length):
        rising *= step
        falling *= back_step
        prior = min(rising, falling)
        share = prior * scratch.probabilities[corpus.given[start + position]]
        scratch.posterior[position] = share
        prior_total += prior
        total += share
        if share > best:
            best, choice = share, position
    null = scratch.probabilities[-1] * prior_total * _UNALIGNED_PRIOR / (1 - _UNALIGNED_PRIOR)
    scale, distance, stride = 1 / (total + null), 0.0, 1 / length
    scratch.counts[-1] += null * scale
    for position in range(length):
        share = scratch.posterior[position] * scale
        scratch.counts[corpus.given[start + position]] += share
        distance += share * abs((position + 1) * stride - place)
    return (choice if best > null else UNALIGNED), distance


def _fit_tension(
    tension: float, distance: float, given: TokenisedText, explained: TokenisedText
) -> float:
    """Move the prior's expected distance from the diagonal towards the observed one."""
    shapes, repeats = np.unique(given.lengths << 32 | explained.lengths, return_counts=True)
    for _ in range(_TENSION_STEPS):
        gradient = _prior_distance(shapes, repeats, tension) - distance
        step = _TENSION_RATE * gradient / max(len(explained.words), 1)
        tension = float(np.clip(tension + step, *_TENSION_RANGE))
    return tension


@kernel
def _prior_distance(shapes: NDArray[np.int64], repeats: NDArray[np.int64], tension: float) -> float:
    expected = 0.0
    for shape in range(len(shapes)):
        given, explained = shapes[shape] >> 32, shapes[shape] & 0xFFFFFFFF
        step = np.exp(tension / max(given, 1))
        for token in range(1, explained + 1 if given else 0):
            place = token / explained
            rising = np.exp(-tension * place)
            falling, total, moment = 1 / rising, 0.0, 0.0
            for position in range(1, given + 1):
                rising *= step
                falling *= 1 / step
                total += min(rising, falling)
                moment += min(rising, falling) * abs(position * (1 / given) - place)
            expected += repeats[shape] * moment / total
    return expected
