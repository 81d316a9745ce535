"""Interpolation of parameters."""

import copy
from collections.abc import Sequence
from dataclasses import replace

from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.interpolation.interpolation_method import Interpolation, WeightOptions
from damt_bench.methods.stacking.fitting import best_on_dev, fitting_step
from damt_bench.methods.stacking.underlying_model import model_of
from damt_bench.methods.systems.neural_system import NeuralSystem
from damt_bench.methods.systems.system import System
from damt_bench.metrics.criterion import Judge

GRID = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)


def average(
    outside: NeuralSystem, inside: NeuralSystem, grid: Sequence[float], judge: Judge
) -> NeuralSystem:
    inside.backbone.share_vocabulary([outside.backbone])
    merged = replace(inside, backbone=copy.deepcopy(inside.backbone))
    first, last = outside.backbone.state_dict(), inside.backbone.state_dict()

    def merged_at(weight: float) -> NeuralSystem:
        for name, tensor in merged.backbone.state_dict().items():
            if tensor.is_floating_point():
                tensor.copy_(first[name].float().lerp(last[name].float(), weight))
        # Each parent's limits on length were measured on its own domain.
        merged.decoding = (inside if weight else outside).decoding
        return merged

    def outputs_at(weight: float) -> list[str]:
        return merged_at(weight).translate(list(judge.dev.source))

    merged_at(best_on_dev("in-domain weight", grid, outputs_at, judge)).backbone.cpu()
    return merged


@register
class InterpWeights(Interpolation):
    """Average the parameters of an in-domain and an out-of-domain model."""

    name = "interp-weights"
    citation = "Wortsman et al. 2022"
    departures = (
        "An analogue of one merged phrase table. The paper averages image classifiers. Here "
        "the weight is the best of 0, 0.2, ..., 1 by dev BLEU."
    )
    Options = WeightOptions
    options: WeightOptions

    def part(self, workspace: Workspace, name: str) -> Step[System]:
        return model_of(workspace, name, weights=True)

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        grid = GRID if self.options.weight is None else (self.options.weight,)
        models = (self.outside(workspace), self.inside(task, workspace))
        judge = self.options.judge(task, workspace)
        return fitting_step(workspace, self, len(grid), average, *models, grid, judge)
