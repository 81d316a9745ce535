"""Checks on dev: when training stops, and which weights it ends with."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Domain, Route
from damt_bench.methods.engines.neural.decoding.lengths import with_measured_ratio
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.metrics.criterion import Judge

Curve = list[list[float]]
"""The update and the score of each check."""
CHOSEN_UPDATE = "chosen update"
START_CHOSEN = "Training did not beat the starting weights on dev, so they are what was chosen."
_log = logging.getLogger("damt_bench")


@dataclass(frozen=True)
class Validation(Judge):
    """The judge that stops training and picks the weights."""

    domain: Domain = "in"
    reported: bool = True
    """Whether its scores are the learning curve of the report."""
    decoding: DecodingSettings = field(default_factory=DecodingSettings)
    """The system's own search. A greedy one ranks a weak model's checkpoints by its loops."""
    start_competes: bool = False
    """Whether the starting weights are a candidate."""


def has_stopped_rising(curve: Curve, patience: int) -> bool:
    scores = [score for _, score in curve]
    return len(scores) > patience and max(scores[-patience:]) <= max(scores[:-patience])


def is_still_rising(curve: Curve) -> bool:
    return len(curve) > 1 and not has_stopped_rising(curve, 1)


class Chooser:
    """Keeps the best of the weights that it is shown."""

    def __init__(
        self,
        backbone: Backbone,
        weights: Sequence[Tensor],
        validation: Validation,
        real: Parallel | None,
    ) -> None:
        self._backbone, self._weights, self._validation = backbone, weights, validation
        dev = validation.dev
        self._route = Route(dev.source.language, dev.target.language, validation.domain)
        self._search = with_measured_ratio(validation.decoding, backbone, self._route, real)
        # On the host, since a card's memory is scarcer.
        self.best = [weight.detach().to("cpu", copy=True) for weight in weights]
        self._start = [weight.clone() for weight in self.best] if validation.start_competes else []

    def check(self, update: int, curve: Curve) -> None:
        score = self._score()
        _log.info("Update %d: %s %.2f.", update, self._validation.title, score)
        if all(score >= earlier for _, earlier in curve):
            _copy(self.best, self._weights)
        curve.append([update, score])

    def choose(self, curve: Curve) -> int:
        """Put the best weights in place, and give their update."""
        update, score = max(reversed(curve), key=lambda check: check[1])
        if self._start:
            _copy(self._weights, self._start)
            if self._score() > score:
                step_context().warn(START_CHOSEN)
                return 0
        _copy(self._weights, self.best)
        return int(update)

    def _score(self) -> float:
        lines = list(self._validation.dev.source)
        return self._validation.score(
            self._backbone.generate(self._route, lines, self._search).lines
        )


def _copy(into: Sequence[Tensor], weights: Sequence[Tensor]) -> None:
    with torch.no_grad():
        for kept, weight in zip(into, weights, strict=True):
            kept.copy_(weight)
