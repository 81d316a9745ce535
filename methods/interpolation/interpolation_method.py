"""What the interpolation methods share: an in-domain and an out-of-domain model."""

from damt_bench.base.context import step_context
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.neural_settings import Share
from damt_bench.methods.stacking.fitting import FittingOptions
from damt_bench.methods.stacking.underlying_model import model_of
from damt_bench.methods.systems.system import System


class InterpolationOptions(FittingOptions):
    out_model: str = "unadapted"
    """The method that gives the out-of-domain model."""
    in_model: str | None = None
    """The method that gives the in-domain model: finetune or, without in-domain pairs, back."""


class WeightOptions(InterpolationOptions):
    weight: Share | None = None
    """The in-domain model's share. By default it is fitted on dev."""


def mark_synthetic(system: System) -> System:
    step_context().warn(
        "The in-domain model comes from back-translation or other use of text, not from pairs."
    )
    return system


class Interpolation(Method):
    reads = {Resource.OUT_PARALLEL, Resource.IN_PARALLEL, Resource.IN_DEV}
    optional = {Resource.OUT_PARALLEL, Resource.IN_PARALLEL, Resource.IN_MONO_TARGET}
    start = "base"
    options: InterpolationOptions

    def in_model(self, task: Task) -> str:
        return self.options.in_model or ("finetune" if len(task.in_parallel.value) else "back")

    def is_synthetic(self, task: Task, workspace: Workspace) -> bool:
        """Return whether the in-domain model learns from target text, and from no real pairs."""
        reads = workspace.method(self.in_model(task)).reads
        return Resource.IN_MONO_TARGET in reads and Resource.IN_PARALLEL not in reads

    def part(self, workspace: Workspace, name: str) -> Step[System]:
        return model_of(workspace, name)

    def outside(self, workspace: Workspace) -> Step[System]:
        return self.part(workspace, self.options.out_model)

    def inside(self, task: Task, workspace: Workspace) -> Step[System]:
        system = self.part(workspace, name := self.in_model(task))
        if not self.is_synthetic(task, workspace):
            return system
        return workspace.step(mark_synthetic, system, label=f"{name}: add a caveat", seeded=False)
