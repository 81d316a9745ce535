"""The step that trains the models which all methods start from.

Whatever this module imports is in the key of every neural step, so it knows of no modifier,
system or wrapper.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from damt_bench.base.context import step_context
from damt_bench.base.models.hardware import best_device
from damt_bench.base.stored_values import Stored
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.lengths import with_measured_ratio
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings, TrainingSettings
from damt_bench.methods.engines.neural.training.objectives import Objective
from damt_bench.methods.engines.neural.training.trainer import Trainer
from damt_bench.methods.engines.neural.training.validation import DevCheck
from damt_bench.metrics.criterion import Judge


@dataclass(frozen=True)
class BareValidation:
    """Scores the model's own output on out-of-domain dev, as its back-translations are its own."""

    judge: Judge
    search: DecodingSettings

    def check_of(self, backbone: Backbone) -> DevCheck:
        dev = self.judge.dev
        route = Route(dev.source.language, dev.target.language, "out")
        search, lines = with_measured_ratio(self.search, backbone, route, dev), list(dev.source)

        def score() -> float:
            return self.judge.score(backbone.generate(route, lines, search).lines)

        return DevCheck(score, self.judge.title)


def train_shared(
    start: Stored[Backbone],
    objectives: Sequence[Objective],
    settings: TrainingSettings,
    validation: BareValidation | None,
    phase: int,
    scored: Pair | None = None,
) -> Backbone:
    backbone = start.load()
    torch.manual_seed(step_context().seed)
    if settings.freeze_embeddings:
        backbone.freeze_embeddings(settings.learning_rate)
    backbone.to(best_device())
    dev = validation.check_of(backbone) if validation and len(validation.judge.dev) else None
    Trainer(backbone, objectives, settings, dev, phase, scored=scored).train()
    return backbone.cpu().requires_grad_()
