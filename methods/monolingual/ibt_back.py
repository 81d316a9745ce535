"""IBT+BACK."""

from damt_bench.datasets.task import Resource
from damt_bench.methods.engines.neural.objectives import (
    Objective,
    Translate,
)
from damt_bench.methods.monolingual.ibt import Ibt
from damt_bench.methods.registry import register
from damt_bench.methods.task import Task
from damt_bench.methods.workspace import Workspace


@register
class IbtBack(Ibt):
    """IBT, with one batch of the base model's back-translations in each cycle."""

    name = "ibt+back"
    reads = {*Ibt.reads, Resource.OUT_PARALLEL}
    optional = {*Ibt.optional, Resource.OUT_PARALLEL}

    def objectives(self, task: Task, workspace: Workspace) -> list[Objective]:
        synthetic = workspace.back_translate(task.in_mono_target)
        return [*super().objectives(task, workspace), Translate(synthetic)]
