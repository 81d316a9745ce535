"""Distillation from the starting model."""

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.neural_settings import Share
from damt_bench.methods.engines.neural.training.retention import Distil
from damt_bench.methods.systems.system import System


class DistilOptions(Options):
    teacher_share: Share = 0.3
    """Of the loss. 0 is fine-tuning, and at 1 the references teach nothing."""


@register
class Distillation(Method):
    """Fine-tune towards both the references and what the base model predicts for them."""

    name = "distil"
    citation = "Dakwale and Monz 2017; Khayrallah, Thompson, Duh and Koehn 2018"
    reads = {Resource.IN_PARALLEL}
    departures = "The teacher's distribution is over the whole vocabulary, at temperature 1."
    start = "base"
    Options = DistilOptions
    options: DistilOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt([Distil(task.in_parallel, teacher_share=self.options.teacher_share)])
