"""Batch MIRA on n-best lists (Cherry and Foster 2012)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.compiling import inlined, kernel
from damt_bench.methods.engines.phrase.decoding.log_linear_model import Weights
from damt_bench.methods.engines.phrase.tuning.hypothesis_bleu import REFERENCE_LENGTH, WIDTH, bleu

_MAX_STEP = 0.01  # The paper's C.
_DECAY = 0.999
_EPOCHS = 60


class _Lists(NamedTuple):
    statistics: NDArray[np.float64]
    features: NDArray[np.float64]
    offsets: NDArray[np.int64]  # For each sentence.


class _Learner(NamedTuple):
    weights: Weights
    total: Weights  # Of the weights after each sentence.
    background: NDArray[np.float64]  # Recent statistics, among which a sentence's BLEU is taken.


def optimise(
    lists: Sequence[NDArray[np.float64]], weights: Weights, random: np.random.Generator
) -> Weights:
    """Return the averaged weights of the epoch in which they pick the best hypotheses.

    A sentence's list has a row for each hypothesis: its BLEU statistics, then its features.
    """
    rows = np.concatenate(lists)
    offsets = np.cumsum([0, *map(len, lists)])
    pool = _Lists(rows[:, :WIDTH].copy(), rows[:, WIDTH:].copy(), offsets)
    # Steps are bounded, so large weights are refined and small ones are learnt anew. Only the
    # second escapes from weights that are badly wrong.
    averages = []
    for start in (weights / (np.abs(weights).sum() or 1), weights.copy()):
        learner = _Learner(start, np.zeros_like(start), np.ones(WIDTH))
        for epoch in range(1, _EPOCHS + 1):
            _learn(pool, random.permutation(len(lists)), learner)
            averages.append(learner.total / (epoch * len(lists)))
    return max(reversed(averages), key=lambda each: _corpus_bleu(pool, each, np.zeros((2, WIDTH))))


@inlined
def _score(lists: _Lists, row: int, weights: Weights) -> float:
    score = 0.0
    for feature in range(len(weights)):
        score += lists.features[row, feature] * weights[feature]
    return score


@inlined
def _gain(lists: _Lists, row: int, background: NDArray[np.float64]) -> float:
    """Return BLEU, scaled so that a matched word keeps its worth as statistics accumulate."""
    length = lists.statistics[row, REFERENCE_LENGTH] + background[REFERENCE_LENGTH]
    return float(bleu(lists.statistics[row], background) * length)


@kernel
def _learn(lists: _Lists, sentences: NDArray[np.int64], learner: _Learner) -> None:
    weights, background = learner.weights, learner.background
    for sentence in sentences:
        hope = fear = lists.offsets[sentence]
        best_hope = best_fear = -np.inf
        for row in range(lists.offsets[sentence], lists.offsets[sentence + 1]):
            score, gain = _score(lists, row, weights), _gain(lists, row, background)
            if score + gain > best_hope:
                hope, best_hope = row, score + gain
            if score - gain > best_fear:
                fear, best_fear = row, score - gain
        if hope != fear:
            _separate(lists, hope, fear, learner)
            for column in range(WIDTH):
                background[column] = _DECAY * background[column] + lists.statistics[hope, column]
        for feature in range(len(weights)):
            learner.total[feature] += weights[feature]


@inlined
def _separate(lists: _Lists, hope: int, fear: int, learner: _Learner) -> None:
    """Move the weights until the hope leads the fear by as much as its BLEU does."""
    margin = _gain(lists, hope, learner.background) - _gain(lists, fear, learner.background)
    loss = margin - _score(lists, hope, learner.weights) + _score(lists, fear, learner.weights)
    squared = 0.0
    for feature in range(len(learner.weights)):
        squared += (lists.features[hope, feature] - lists.features[fear, feature]) ** 2
    if loss > 0 and squared > 0:
        step = min(_MAX_STEP, loss / squared)
        for feature in range(len(learner.weights)):
            difference = lists.features[hope, feature] - lists.features[fear, feature]
            learner.weights[feature] += step * difference


@kernel
def _corpus_bleu(lists: _Lists, weights: Weights, zeros: NDArray[np.float64]) -> float:
    for sentence in range(len(lists.offsets) - 1):
        best, best_score = lists.offsets[sentence], -np.inf
        for row in range(lists.offsets[sentence], lists.offsets[sentence + 1]):
            score = _score(lists, row, weights)
            if score > best_score:
                best, best_score = row, score
        for column in range(WIDTH):
            zeros[0, column] += lists.statistics[best, column]
    return bleu(zeros[0], zeros[1])
