"""In-domain pairs alone."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.systems.system import System


@register
class InOnly(Method):
    """Train on the in-domain pairs, without the base model."""

    name = "in-only"
    citation = "Luong and Manning 2015"
    reads = {Resource.IN_PARALLEL}
    departures = (
        "It keeps the run's vocabulary and pre-training, which read out-of-domain text, and has "
        "adaptation's cap on updates. On a backbone that translates already it equals finetune."
    )
    start = "pretrained"

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt([Translate(task.in_parallel)])
