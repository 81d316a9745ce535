"""IBT+SRC."""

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
class IbtSrc(Ibt):
    """IBT, with one batch of out-of-domain pairs in each cycle."""

    name = "ibt+src"
    reads = {*Ibt.reads, Resource.OUT_PARALLEL}

    def objectives(self, task: Task, workspace: Workspace) -> list[Objective]:
        return [*super().objectives(task, workspace), Translate(task.out_parallel, domain="out")]
