"""IBT+SRC+BACK."""

from damt_bench.methods.core.registry import register
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import (
    Objective,
    Translate,
)
from damt_bench.methods.monolingual.ibt import Ibt
from damt_bench.methods.monolingual.ibt_back import IbtBack


@register
class IbtSrcBack(IbtBack):
    """IBT, with both out-of-domain pairs and back-translations in each cycle."""

    name = "ibt+src+back"
    optional = Ibt.optional

    def objectives(self, task: Task, workspace: Workspace) -> list[Objective]:
        return [*super().objectives(task, workspace), Translate(task.out_parallel, domain="out")]
