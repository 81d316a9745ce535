"""Multitask training, which is the control for DAFE."""

from pydantic import PositiveInt

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import (
    Denoise,
    Objective,
    Translate,
)
from damt_bench.methods.systems.system import System


class MultitaskOptions(Options):
    out_turns: PositiveInt = 1
    """Updates on out-of-domain pairs in one cycle."""
    denoise_turns: PositiveInt = 1
    """Updates on denoising in-domain text in one cycle."""


@register
class Multitask(Method):
    """Alternate out-of-domain translation with denoising of both domains' target text."""

    name = "multitask"
    citation = "Dou, Hu, Anastasopoulos and Neubig 2019"
    reads = {Resource.OUT_PARALLEL, Resource.OUT_MONO, Resource.IN_MONO_TARGET}
    Options = MultitaskOptions
    options: MultitaskOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt(self.objectives(task, workspace))

    def objectives(self, task: Task, workspace: Workspace) -> list[Objective]:
        options, noise = self.options, workspace.settings.noise
        return [
            Translate(task.out_parallel, domain="out", turns=options.out_turns),
            Denoise(task.in_mono_target, noise=noise, turns=options.denoise_turns),
            # Without this, "in domain" and "denoising" could not be told apart.
            Denoise(task.out_mono_target, noise=noise, domain="out"),
        ]
