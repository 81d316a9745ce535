"""Prompting with no examples."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.systems.system import System


@register
class ZeroShot(Method):
    """Ask a language model for the translation, with no examples."""

    name = "prompt"
    citation = "Zhang, Haddow and Birch 2023"
    gives = "text"
    reads = frozenset[Resource]()

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.prompt()
