"""The ceiling."""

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
class Supervised(Method):
    """Train on every in-domain pair: what the other methods' text would give if translated."""

    name = "supervised"
    citation = "Jin, Jin, Zhou and Szolovits 2020"
    reads = {Resource.IN_PARALLEL_ALL}

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt([Translate(task.in_parallel_all)])
