"""Fill-up, sentence by sentence."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from pydantic import NonNegativeFloat

from damt_bench.base.context import StepError, step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.options import Options
from damt_bench.base.segments import Segment, Translation
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.interpolation.coverage import Bigrams, bigrams_of, coverage
from damt_bench.methods.interpolation.interpolation_method import (
    Interpolation,
    InterpolationOptions,
)
from damt_bench.methods.stacking.fitting import best_on_dev, fitting_step
from damt_bench.methods.systems.combined import Combined
from damt_bench.methods.systems.system import System
from damt_bench.metrics.criterion import Judge

GRID = tuple(tenths / 10 for tenths in range(12))


class FillupOptions(InterpolationOptions):
    threshold: NonNegativeFloat | None = None
    """The share of bigrams that the in-domain model needs: 0 is always, above 1 never.
    By default it is fitted on dev."""


@dataclass
class FillupSystem(Combined):
    outside: System
    inside: System
    bigrams: Bigrams
    threshold: float

    def training_text(self) -> list[str]:
        return [
            *super().training_text(),
            "Hashes of the in-domain sources' word bigrams, which confirm a guessed sentence.",
        ]

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        covered = coverage(self.bigrams, [segment.text for segment in segments]) >= self.threshold
        inside = iter(self.inside.decode([*compress(segments, covered)], search))
        outside = iter(self.outside.decode([*compress(segments, ~covered)], search))
        return [next(inside if is_covered else outside) for is_covered in covered]


def fill_up(
    outputs: Sequence[Text],
    outside: System,
    inside: System,
    pairs: Parallel,
    grid: Sequence[float],
    judge: Judge,
) -> FillupSystem:
    """`outputs` are the two systems' translations of dev."""
    if not len(pairs):
        raise StepError("No back-translation was finished, so none covers any sentence.")
    bigrams, sources = bigrams_of(pairs.source), list(judge.dev.source)
    shares = coverage(bigrams, sources)
    both = list(zip(*outputs, strict=True))

    def outputs_at(threshold: float) -> list[str]:
        return [two[int(share >= threshold)] for two, share in zip(both, shares, strict=True)]

    threshold = best_on_dev("threshold", grid, outputs_at, judge)
    step_context().notes["share of dev sent in-domain"] = float(np.mean(shares >= threshold))
    return FillupSystem(outside, inside, bigrams, threshold)


@register
class InterpFillup(Interpolation):
    """Use the in-domain model where its data covers a sentence, and the base model elsewhere."""

    name = "interp-fillup"
    citation = "Bisazza, Ruiz and Federico 2011"
    departures = (
        "An analogue of fill-up, which chooses for each phrase pair. This chooses for each "
        "sentence, by the share of its word bigrams that the in-domain model's sources have."
    )
    gives = "text"
    Options = FillupOptions
    options: FillupOptions

    def part(self, workspace: Workspace, name: str) -> Step[System]:
        """Any system will do, since each translates whole sentences."""
        return workspace.system(name)

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        grid = GRID if self.options.threshold is None else (self.options.threshold,)
        models = (self.outside(workspace), self.inside(task, workspace))
        synthetic = self.is_synthetic(task, workspace)
        pairs = workspace.back_translate(task.in_mono_target) if synthetic else task.in_parallel
        judge = self.options.judge(task, workspace)
        assert isinstance(judge.pairs, Step)
        outputs = [workspace.translate_sources(model, judge.pairs) for model in models]
        inputs = (outputs, *models, pairs, grid, judge)
        return fitting_step(workspace, self, len(grid), fill_up, *inputs)
