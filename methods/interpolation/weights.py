"""Interpolation of parameters."""

import copy
from dataclasses import replace

from damt_bench.base.context import StepError
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.interpolation.interpolation_method import Interpolation, WeightOptions
from damt_bench.methods.stacking.fitting import fit_on_grid
from damt_bench.methods.stacking.underlying_model import model_of
from damt_bench.methods.systems.neural_system import NeuralSystem
from damt_bench.methods.systems.system import System

GRID = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)


def average(outside: NeuralSystem, inside: NeuralSystem, weight: float) -> NeuralSystem:
    """Return one model, whose parameters lie this share of the way to the in-domain model's."""
    if weight in (0, 1):
        return inside if weight else outside
    if outside.backbone.is_modified or inside.backbone.is_modified:
        raise StepError("A model with added parameters cannot be averaged. Use interp-linear.")
    inside.backbone.share_vocabulary([outside.backbone])
    merged, first = copy.deepcopy(inside.backbone), outside.backbone.state_dict()
    last = inside.backbone.state_dict()
    for name, tensor in merged.state_dict().items():
        if tensor.is_floating_point():
            tensor.copy_(first[name].float().lerp(last[name].float(), weight))
    return replace(inside, backbone=merged)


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
        fitted = ("in-domain weight", grid, self.options.judge(task, workspace))
        ends = {0.0: models[0], 1.0: models[1]}
        return fit_on_grid(workspace, self, *fitted, average, *models, equals=ends)
