"""LoRA."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.low_rank import LowRank
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.systems.system import System


class LoraOptions(Options):
    rank: Annotated[int, Field(ge=1, le=1024)] = 16
    alpha: PositiveFloat = 32.0
    """The change is scaled by alpha / rank, which acts much like a learning rate."""
    embeddings: bool = True
    """Adapt the embeddings too. Without that, a subword new to the model is hard to learn."""


@register
class Lora(Method):
    """Fine-tune on the in-domain pairs, changing each matrix by one of low rank."""

    name = "lora"
    citation = "Hu, Shen, Wallis, Allen-Zhu, Li, Wang, Wang and Chen 2022"
    reads = {Resource.IN_PARALLEL}
    departures = (
        "It adapts every attention and feed-forward matrix and the embeddings, not only queries "
        "and values, and uses the run's optimiser and learning rate."
    )
    start = "base"
    Options = LoraOptions
    options: LoraOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        modifier = LowRank(self.options.rank, self.options.alpha, self.options.embeddings)
        return workspace.adapt([Translate(task.in_parallel)], modifier=modifier)
