"""What a translation memory gives with no model."""

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.neural_settings import Share
from damt_bench.methods.engines.retrieval.translation_memory import SAFE_MATCH
from damt_bench.methods.systems.system import System
from damt_bench.methods.systems.wrappers.memory import MemorySystem


class MemoryOnlyOptions(Options):
    threshold: Share = SAFE_MATCH
    """The least similarity of a match, or 1 for exact matches only."""


@register
class MemoryOnly(Method):
    """Give the target of the best match among the in-domain pairs, and leave the rest as it is."""

    name = "memory-only"
    citation = "none (a translation memory alone)"
    reads = {Resource.IN_PARALLEL}
    role = "floor"
    gives = "text"
    Options = MemoryOnlyOptions
    options: MemoryOnlyOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        inputs = (task.in_parallel, self.options.threshold)
        return workspace.step(MemorySystem, *inputs, label=f"{self.name}: assemble", seeded=False)
