"""The control for adaptation's extra updates."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import (
    Translate,
)
from damt_bench.methods.systems.system import System


@register
class Continue(Method):
    """Spend adaptation's updates on more out-of-domain pairs."""

    name = "continue"
    citation = "none (a control)"
    reads = {Resource.OUT_PARALLEL}

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt([Translate(task.out_parallel, domain="out")])
