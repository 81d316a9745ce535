"""IBT+SRC."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import (
    Objective,
    Translate,
)
from damt_bench.methods.monolingual.ibt import Ibt


@register
class IbtSrc(Ibt):
    """IBT, with one batch of out-of-domain pairs in each cycle."""

    name = "ibt+src"
    reads = {*Ibt.reads, Resource.OUT_PARALLEL}
    # On the transformer the turns are those of `ibt+back`. On the encoder, 3 beat 2 on dev.
    tuned = {
        ("quick", "transformer"): {"back_translate_turns": 2},
        ("quick", "encoder"): {"back_translate_turns": 3},
    }

    def objectives(self, task: Task, workspace: Workspace) -> list[Objective]:
        return [*super().objectives(task, workspace), Translate(task.out_parallel, domain="out")]
