"""Partial translations, and what it costs to extend one by a phrase."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.compiling import inlined, widen
from damt_bench.methods.engines.phrase.decoding.candidates import TranslationOptions
from damt_bench.methods.engines.phrase.decoding.language import Languages, score_words
from damt_bench.methods.engines.phrase.decoding.log_linear_model import (
    DISTORTION,
    LANGUAGE,
    Weights,
)
from damt_bench.methods.engines.phrase.tables.extraction import DISCONTINUOUS, MONOTONE, SWAP

NONE = -1
ROOT = 0  # The node that has translated nothing.
NODE = np.dtype(
    [
        ("score", "f8"),
        # What is covered: all before the word `gap`, and word `gap + n` if `window` has bit n.
        ("window", "i8"),
        ("gap", "i4"),
        ("covered", "i4"),  # How many words that is.
        ("start", "i4"),  # The source span of the last phrase.
        ("stop", "i4"),
        ("option", "i4"),
        ("previous", "i4"),
        ("rival", "i4"),  # The next best node that was recombined with this one.
        ("sibling", "i4"),  # The next best survivor with the same coverage and `stop`.
    ],
    align=True,
)


class Problem(NamedTuple):
    """One sentence to translate: `options.spans` has a row for each of its words."""

    options: TranslationOptions
    languages: Languages
    weights: Weights
    distortion_limit: int


class Lattice(NamedTuple):
    """A row for each node."""

    nodes: NDArray[np.void]
    states: NDArray[np.int32]  # Of each part of the language models.
    fluency: NDArray[np.float64]  # What the last phrase added to each language model's score.
    end: NDArray[np.int32]  # The end of the sentence, as a phrase.


@inlined
def plant_root(problem: Problem, lattice: Lattice) -> None:
    root = lattice.nodes[ROOT]
    root.score, root.window, root.gap, root.covered, root.start, root.stop = 0.0, 0, 0, 0, NONE, 0
    root.option = root.previous = root.rival = root.sibling = NONE
    for part in range(lattice.states.shape[1]):
        lattice.states[ROOT, part] = problem.languages.automata[part].start


@inlined
def cover(gap: int, window: int, start: int, length: int) -> tuple[int, int]:
    """Return the gap and window once these words are covered too."""
    window |= ((1 << length) - 1) << (start - gap)
    while window & 1:
        gap, window = gap + 1, window >> 1
    return gap, window


@inlined
def orientation(previous_start: int, previous_stop: int, start: int, stop: int) -> int:
    if start == previous_stop:
        return MONOTONE
    return SWAP if stop == previous_start else DISCONTINUOUS


@inlined
def score_without_language(
    problem: Problem, lattice: Lattice, previous: int, option: int, start: int, stop: int
) -> float:
    """Return the score, without language models, after `previous` takes this option."""
    before, rows = lattice.nodes[previous], problem.options.rows
    turn = orientation(before.start, before.stop, start, stop)
    score: float = before.score + rows[option].score + rows[option].backward[turn]
    if previous != ROOT:
        score += rows[before.option].forward[turn]
    return float(score - problem.weights[DISTORTION] * abs(start - before.stop))


@inlined
def extend(
    problem: Problem, lattice: Lattice, previous: int, option: int, start: int, stop: int, into: int
) -> None:
    """Write the node that results when the node `previous` takes this option."""
    before, node = lattice.nodes[previous], lattice.nodes[into]
    node.gap, node.window = cover(widen(before.gap), before.window, start, stop - start)
    node.covered, node.start, node.stop = before.covered + stop - start, start, stop
    node.option, node.previous = option, previous
    score = score_without_language(problem, lattice, previous, option, start, stop)
    states = lattice.states[into]
    for part in range(len(states)):
        states[part] = lattice.states[previous, part]
    words = problem.options.words[option, : problem.options.rows[option].length]
    for feature in range(lattice.fluency.shape[1]):
        fluency = score_words(problem.languages, feature, words, states)
        if node.covered == len(problem.options.spans):
            fluency += score_words(problem.languages, feature, lattice.end, states)
        lattice.fluency[into, feature] = fluency
        score += problem.weights[LANGUAGE + feature] * fluency
    node.score = score
