"""Mixed fine-tuning."""

from pydantic import PositiveInt

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.systems.system import System


class MixedOptions(Options):
    in_turns: PositiveInt = 1
    """Updates on in-domain pairs in one cycle."""
    out_turns: PositiveInt = 1
    """Updates on out-of-domain pairs in one cycle."""


@register
class MixedFinetune(Method):
    """Train the base model further on both domains' pairs, in equal shares."""

    name = "mixed-finetune"
    citation = "Chu, Dabre and Kurohashi 2017"
    reads = {Resource.OUT_PARALLEL, Resource.IN_PARALLEL}
    departures = "The domains alternate by batch, and the sources carry no domain tags."
    start = "base"
    Options = MixedOptions
    options: MixedOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt(
            [
                Translate(task.out_parallel, domain="out", turns=self.options.out_turns),
                Translate(task.in_parallel, turns=self.options.in_turns),
            ]
        )
