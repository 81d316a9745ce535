"""Elastic weight consolidation."""

from pydantic import NonNegativeFloat, PositiveInt

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.retention import Consolidate
from damt_bench.methods.systems.system import System


class EwcOptions(Options):
    strength: NonNegativeFloat = 1.0
    """At 1, an estimated rise in the old domain's loss counts as much as the new domain's loss."""
    fisher_batches: PositiveInt = 50
    """Of 256 tokens each, on which the weights' importance is measured."""


@register
class Ewc(Method):
    """Fine-tune, holding each weight near its start by as much as the out domain needs it."""

    name = "ewc"
    citation = "Kirkpatrick et al. 2017; Thompson, Gwinnup, Khayrallah, Duh and Koehn 2019"
    reads = {Resource.OUT_PARALLEL, Resource.IN_PARALLEL}
    optional = {Resource.OUT_PARALLEL}
    departures = (
        "The Fisher information is of labels drawn from the model, on a sample of the "
        "out-of-domain pairs. A task with none has it measured on the in-domain pairs."
    )
    start = "base"
    Options = EwcOptions
    options: EwcOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        kept = task.out_parallel if len(task.out_parallel.value) else task.in_parallel
        return workspace.adapt([Consolidate(task.in_parallel, kept=kept, **dict(self.options))])
