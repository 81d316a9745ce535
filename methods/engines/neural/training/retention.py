"""Objectives that learn from pairs while keeping what the starting weights knew."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from damt_bench.base.corpus import Parallel
from damt_bench.base.deferred import Deferred
from damt_bench.base.models.hardware import autocast, threads_for
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Batch
from damt_bench.methods.engines.neural.training.feeding import Feeding
from damt_bench.methods.engines.neural.training.loss import cross_entropy
from damt_bench.methods.engines.neural.training.objectives import Feed, Translate

_FISHER_BATCH_TOKENS = 256


@dataclass(frozen=True, kw_only=True)
class _Retaining(Translate):
    # `feed` fills it, since that sees the starting weights even when training is resumed.
    _start: list[Any] = field(default_factory=list, compare=False, metadata={"key": False})


@dataclass(frozen=True, kw_only=True)
class Distil(_Retaining):
    """Translate pairs, with part of each label being what the starting weights predict."""

    teacher_share: float

    def feed(self, feeding: Feeding) -> Feed | None:
        self._start[:] = [copy.deepcopy(feeding.backbone).eval()]
        return super().feed(feeding)

    def loss(self, backbone: Backbone, batch: Batch, smoothing: float) -> Tensor:
        logits, _, labels = backbone.predict(batch)
        with torch.no_grad():
            taught = self._start[0].predict(batch).logits.softmax(1, dtype=torch.float32)
        to_teacher: Tensor = -(taught * logits.log_softmax(1, dtype=torch.float32)).sum()
        to_labels = cross_entropy(logits, labels, smoothing)
        return (1 - self.teacher_share) * to_labels + self.teacher_share * to_teacher


@dataclass(frozen=True, kw_only=True)
class Consolidate(_Retaining):
    """Translate pairs, and pull each weight to its start by its Fisher information on `kept`."""

    kept: Parallel | Deferred[Parallel]
    strength: float
    fisher_batches: int

    def feed(self, feeding: Feeding) -> Feed | None:
        weights = [weight for weight in feeding.backbone.parameters() if weight.requires_grad]
        starts = [weight.detach().clone() for weight in weights]
        self._start[:] = zip(weights, starts, self._fisher(feeding, weights), strict=True)
        return super().feed(feeding)

    def loss(self, backbone: Backbone, batch: Batch, smoothing: float) -> Tensor:
        pull = sum((fisher * (now - start).square()).sum() for now, start, fisher in self._start)
        penalty = self.strength / 2 * batch.target_tokens * pull
        return super().loss(backbone, batch, smoothing) + penalty

    def _fisher(self, feeding: Feeding, weights: Sequence[Tensor]) -> list[Tensor]:
        """Return the diagonal of the Fisher information, for one token.

        Labels are drawn from the model. Their gradients then have mean zero, so the square of a
        batch's gradient is, on average, the sum of its tokens' squares.
        """
        backbone, precision = feeding.backbone, feeding.settings.precision
        settings = feeding.settings.model_copy(update={"batch_tokens": _FISHER_BATCH_TOKENS})
        apart = replace(feeding, settings=settings, corpora={}, sampled_tokens=[])
        feed = Translate(self.kept, domain="out").feed(apart)
        sums, tokens = [torch.zeros_like(weight) for weight in weights], 0
        if feed is None:
            return sums
        with threads_for(backbone.device, backbone.shares_threads):
            for number in range(self.fisher_batches):
                (batch,) = feed(number)
                with autocast(backbone.device, precision):
                    logits = backbone.predict(batch).logits
                seed = int(feeding.random(number).integers(2**62))
                random = torch.Generator(backbone.device).manual_seed(seed)
                drawn = logits.detach().float().softmax(1).multinomial(1, generator=random)[:, 0]
                found = torch.autograd.grad(
                    cross_entropy(logits, drawn), weights, allow_unused=True
                )
                for total, gradient in zip(sums, found, strict=True):
                    if gradient is not None:
                        total.addcmul_(gradient, gradient)
                tokens += len(drawn)
        return [total / tokens for total in sums]
