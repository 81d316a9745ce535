"""The ceiling."""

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
class Supervised(Method):
    """Train on every in-domain pair: what the other methods' text would give if translated."""

    name = "supervised"
    citation = "Jin, Jin, Zhou and Szolovits 2020"
    reads = {Resource.IN_PARALLEL_ALL}

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt([Translate(task.in_parallel_all)])
