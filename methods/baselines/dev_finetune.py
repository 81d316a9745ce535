"""The control for choosing models on in-domain pairs."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from damt_bench.base.errors import InputError
from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.systems.system import System


class DevFinetuneOptions(Options):
    held_out: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """The share of the pairs that is not trained on, where in-domain dev picks the checkpoint."""
    epochs: PositiveFloat = 20
    """Passes over the pairs, unless adaptation.epochs is set."""


@register
class DevFinetune(Method):
    """Train on the in-domain dev pairs, which other methods only choose checkpoints on."""

    name = "dev-finetune"
    citation = "none (a control)"
    reads = {Resource.IN_DEV}
    departures = "It has trained on most of dev, so only its test scores compare with others'."
    start = "base"
    trains_on_dev = True
    Options = DevFinetuneOptions
    options: DevFinetuneOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        pairs, held = task.in_dev, None
        if workspace.settings.criterion.data == "in-dev":
            if len(pairs.value) < 2:
                raise InputError("dev-finetune needs two dev pairs or more. Add some to dev.")
            pairs, held = workspace.split(pairs, self.options.held_out)
        trained = workspace.train([Translate(pairs)], dev=held, epochs=self.options.epochs)
        return workspace.neural_system(trained)
