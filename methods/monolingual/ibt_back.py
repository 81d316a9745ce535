"""IBT+BACK."""

from pydantic import PositiveInt

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import (
    Objective,
    Translate,
)
from damt_bench.methods.monolingual.ibt import Ibt, IbtOptions


class IbtBackOptions(IbtOptions):
    synthetic_turns: PositiveInt = 1
    """Updates on the base model's back-translations in one cycle."""


@register
class IbtBack(Ibt):
    """IBT, with the base model's back-translations in each cycle."""

    name = "ibt+back"
    reads = {*Ibt.reads, Resource.OUT_PARALLEL}
    optional = {*Ibt.optional, Resource.OUT_PARALLEL}
    tuned = {
        ("quick", "transformer"): {"back_translate_turns": 2},
        ("quick", "encoder"): {"back_translate_turns": 2},
    }
    Options = IbtBackOptions
    options: IbtBackOptions

    def objectives(self, task: Task, workspace: Workspace) -> list[Objective]:
        synthetic = workspace.back_translate(task.in_mono_target)
        noise = workspace.settings.noise if self.options.noise else None
        fixed = Translate(synthetic, turns=self.options.synthetic_turns, noise=noise)
        return [*super().objectives(task, workspace), fixed]
