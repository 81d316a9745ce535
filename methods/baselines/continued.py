"""The control for adaptation's extra updates."""

from damt_bench.datasets.task import Resource
from damt_bench.methods.engines.neural.objectives import (
    Translate,
)
from damt_bench.methods.method import Method
from damt_bench.methods.registry import register
from damt_bench.methods.step import Step
from damt_bench.methods.system import System
from damt_bench.methods.task import Task
from damt_bench.methods.workspace import Workspace


@register
class Continue(Method):
    """Spend adaptation's updates on more out-of-domain pairs."""

    name = "continue"
    citation = "none (a control)"
    reads = {Resource.OUT_PARALLEL}

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt([Translate(task.out_parallel, domain="out")])
