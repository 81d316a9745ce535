"""Scorers that mix other scorers, and the weights that suit a dev set."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from damt_bench.methods.engines.neural.scorer import Scorer, Scores
from damt_bench.methods.engines.neural.sentences import Sentences

Mixing = Literal["linear", "log-linear"]
"""How a mixture adds up its parts: their probabilities, or their log probabilities."""
NEGLIGIBLE = 1e-5
"""A fitted weight this small becomes 0, so that its model need not be run."""
_SKETCH_POINTS = 256
_HEAVIEST = 10.0


class MixedScorer:
    """A scorer that gives the weighted sum of other scorers' probabilities, or of their logs.

    Its hidden state is that of the first scorer that has any weight.
    """

    def __init__(self, scorers: Sequence[Scorer], weights: Sequence[float], mixing: Mixing) -> None:
        self._parts = [(s, weight) for s, weight in zip(scorers, weights, strict=True) if weight]
        self._mixing = mixing
        self.end = scorers[0].end

    def start(self, sources: Sentences) -> None:
        for scorer, _ in self._parts:
            scorer.start(sources)

    def step(self, previous: Tensor | None) -> Scores:
        (first, weight), *others = self._parts
        mixed, hidden = first.step(previous)
        if weight == 1 and not others:
            return Scores(mixed, hidden)
        if self._mixing == "linear":
            mixed += math.log(weight)
            for scorer, weight in others:
                mixed = mixed.logaddexp(scorer.step(previous).log_probabilities + math.log(weight))
            return Scores(mixed, hidden)
        mixed *= weight
        for scorer, weight in others:
            mixed.add_(scorer.step(previous).log_probabilities, alpha=weight)
        return Scores(mixed.log_softmax(1), hidden)

    def reorder(self, rows: Tensor) -> None:
        for scorer, _ in self._parts:
            scorer.reorder(rows)


def sketch(scores: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Keep what a log-linear fit needs of log probabilities (tokens, vocabulary, models).

    Those of a whole dev set would not fit in memory. So each token's vocabulary is ranked, the
    likeliest entries are kept, and ever longer runs of the rest are each stood for by one.
    Gives the labels' scores, the kept scores, and the log of how many entries each stands for.
    """
    size = scores.shape[1]
    edges = np.unique(np.geomspace(1, size + 1, _SKETCH_POINTS).round().astype(np.int64)) - 1
    ranks = torch.as_tensor((edges[:-1] + edges[1:]) // 2, device=scores.device)
    kept = scores.amax(2).argsort(1, descending=True)[:, ranks]
    rows = torch.arange(len(scores), device=scores.device)
    counts = torch.from_numpy(np.diff(edges)).log()
    return scores[rows, labels].cpu(), scores[rows[:, None], kept].cpu(), counts


def log_linear_weights(sketches: Iterable[tuple[Tensor, Tensor, Tensor]]) -> list[float]:
    """Return the weights, none negative, with the lowest perplexity. The problem is convex."""
    from scipy.optimize import minimize

    batches = list(sketches)
    tokens, models = sum(len(right) for right, _, _ in batches), batches[0][0].shape[1]

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        vector = torch.from_numpy(weights.copy())
        loss, gradient = 0.0, torch.zeros_like(vector)
        for right, kept, counts in batches:
            mixed = kept.double() @ vector + counts
            loss += float((mixed.logsumexp(1) - right.double() @ vector).sum())
            gradient += torch.einsum("tv,tvm->m", mixed.softmax(1), kept.double()) - right.sum(0)
        return loss / tokens, gradient.numpy() / tokens

    start, bounds = np.full(models, 1 / models), [(NEGLIGIBLE, _HEAVIEST)] * models
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return [
        float(weight) if weight > NEGLIGIBLE or weight == max(found) else 0.0 for weight in found
    ]
