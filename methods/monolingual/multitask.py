"""DAFE's control."""

from damt_bench.datasets.task import Resource
from damt_bench.methods.engines.neural.objectives import (
    Denoise,
    Objective,
    Translate,
)
from damt_bench.methods.method import Method
from damt_bench.methods.registry import register
from damt_bench.methods.step import Step
from damt_bench.methods.system import System
from damt_bench.methods.task import Task
from damt_bench.methods.workspace import Workspace


@register
class Multitask(Method):
    """Alternate out-of-domain translation with denoising of both domains' target text."""

    name = "multitask"
    citation = "Dou, Hu, Anastasopoulos and Neubig 2019"
    reads = {Resource.OUT_PARALLEL, Resource.OUT_MONO, Resource.IN_MONO_TARGET}

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt(self.objectives(task, workspace))

    def objectives(self, task: Task, workspace: Workspace) -> list[Objective]:
        noise = workspace.settings.noise
        return [
            Translate(task.out_parallel, domain="out"),
            Denoise(task.in_mono_target, noise=noise),
            # Without this, "in domain" and "denoising" could not be told apart.
            Denoise(task.out_mono_target, noise=noise, domain="out"),
        ]
