"""Concatenation."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.steps.corpus_steps import concatenate
from damt_bench.methods.systems.system import System


@register
class Concat(Method):
    """Train on both domains' pairs as one corpus, so that each counts by its size."""

    name = "concat"
    citation = "Chu, Dabre and Kurohashi 2017"
    reads = {Resource.OUT_PARALLEL, Resource.IN_PARALLEL}
    departures = (
        "On equal terms it has the run's starting weights and adaptation's cap on updates. "
        "To train it afresh, give a variant start = 'pretrained' and more adaptation.updates."
    )

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        pairs = workspace.step(concatenate, task.out_parallel, task.in_parallel, seeded=False)
        return workspace.adapt([Translate(pairs)])
