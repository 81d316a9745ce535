"""Checks on dev: when training stops, and which weights it ends with."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

Curve = list[list[float]]
"""The update and the score of each check."""
_log = logging.getLogger("damt_bench")


@dataclass(frozen=True)
class DevCheck:
    """How the trainer learns what its current weights are worth."""

    score: Callable[[], float]
    """Translates dev with the current weights, and scores that. Higher is better."""
    title: str = "dev score"
    start_score: float | None = None
    """The score of the starting weights, if they are a candidate too."""


def has_stopped_rising(curve: Curve, patience: int) -> bool:
    scores = [score for _, score in curve]
    return len(scores) > patience and max(scores[-patience:]) <= max(scores[:-patience])


def is_still_rising(curve: Curve) -> bool:
    return len(curve) > 1 and not has_stopped_rising(curve, 1)


class BestWeights:
    """Keeps a copy of the weights that were best on dev."""

    def __init__(self, weights: Sequence[Tensor], dev: DevCheck) -> None:
        self._weights, self._dev = weights, dev
        # The copy is on the host, since a card's memory is scarcer.
        self.best = [weight.detach().to("cpu", copy=True) for weight in weights]

    def check(self, update: int, curve: Curve) -> None:
        score = self._dev.score()
        _log.info("Update %d: %s %.2f.", update, self._dev.title, score)
        if all(score >= earlier for _, earlier in curve):
            _copy(self.best, self._weights)
        curve.append([update, score])

    def restore(self, curve: Curve) -> int:
        """Put the best trained weights in place, and return their update. 0 means the start won."""
        update, score = max(reversed(curve), key=lambda check: check[1])
        _copy(self._weights, self.best)
        start_wins = self._dev.start_score is not None and self._dev.start_score > score
        return 0 if start_wins else int(update)


def _copy(into: Sequence[Tensor], weights: Sequence[Tensor]) -> None:
    with torch.no_grad():
        for kept, weight in zip(into, weights, strict=True):
            kept.copy_(weight)
