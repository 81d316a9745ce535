"""What linear and log-linear mixtures of models share."""

from collections.abc import Mapping
from typing import ClassVar

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel
from damt_bench.base.errors import InputError
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.decoding.mixed_scorer import (
    Mixing,
)
from damt_bench.methods.engines.neural.decoding.mixture_fitting import fit_mixture
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.interpolation.interpolation_method import Interpolation, WeightOptions
from damt_bench.methods.stacking.fitting import fitting_step
from damt_bench.methods.systems.combined import MixedSystem, Searchable, on_device, share_vocabulary
from damt_bench.methods.systems.system import System


class MixtureOptions(WeightOptions):
    parts: bool = False
    """Also mix in a model for each pooled out domain. Each costs one more adaptation."""


def mix(named: Mapping[str, Searchable], mixing: Mixing, fitting: float | Parallel) -> MixedSystem:
    """`fitting` is the last model's share, or the dev set that all weights are fitted on."""
    models = list(named.values())
    share_vocabulary(models)
    if isinstance(fitting, Parallel):
        backbones, first = [*map(on_device, models)], models[0]
        weights = fit_mixture(backbones, first.route, fitting, first.decoding.precision, mixing)
    else:
        weights = [*[(1 - fitting) / (len(models) - 1)] * (len(models) - 1), fitting]
    step_context().notes["weights"] = dict(zip(named, weights, strict=True))
    return MixedSystem(models, weights, mixing)


class MixtureMethod(Interpolation):
    mixing: ClassVar[Mixing]
    gives = "scores"
    Options = MixtureOptions
    options: MixtureOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        # The in-domain model is last, so that the report shows its learning curve.
        models = {
            "out": self.outside(workspace),
            **(self._parts(task, workspace) if self.options.parts else {}),
            "in": self.inside(task, workspace),
        }
        weight = self.options.weight
        fitting = self.options.judge(task, workspace).pairs if weight is None else weight
        return fitting_step(workspace, self, 1, mix, models, self.mixing, fitting)

    def _parts(self, task: Task, workspace: Workspace) -> dict[str, Step[System]]:
        if len(task.out_parallel.value.parts) < 2:
            raise InputError(f"{self.name}.parts needs pooled out domains, as in --domains a+b:c.")
        return {
            f"out/{name}": workspace.adapt([Translate(pairs, domain="out")])
            for name, pairs in workspace.by_domain(task.out_parallel).items()
        }
