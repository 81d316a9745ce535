"""Fine-tuning."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.systems.system import System


@register
class Finetune(Method):
    """Train the base model further on the in-domain pairs."""

    name = "finetune"
    citation = "Luong and Manning 2015; Freitag and Al-Onaizan 2016"
    reads = {Resource.IN_PARALLEL}
    departures = "It keeps the weights that are best on dev, rather than running fixed epochs."
    start = "base"

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt([Translate(task.in_parallel)])
