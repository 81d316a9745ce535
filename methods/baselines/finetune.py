"""Fine-tuning."""

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.stacking.underlying_model import weights_of
from damt_bench.methods.systems.system import System


class FinetuneOptions(Options):
    over: str | None = None
    """The method whose trained model is the start, in place of the base model."""


@register
class Finetune(Method):
    """Train the base model further on the in-domain pairs."""

    name = "finetune"
    citation = "Luong and Manning 2015; Freitag and Al-Onaizan 2016"
    reads = {Resource.IN_PARALLEL}
    departures = "It keeps the weights that are best on dev, rather than running fixed epochs."
    start = "base"
    Options = FinetuneOptions
    options: FinetuneOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        start = weights_of(workspace, self.options.over) if self.options.over else None
        return workspace.adapt([Translate(task.in_parallel)], start=start)
