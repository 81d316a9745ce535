"""Selection by cross-entropy difference."""

from damt_bench.base.corpus import Parallel
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.ngram.ranking import RankingScores
from damt_bench.methods.selection.ranking_steps import score_moore_lewis
from damt_bench.methods.selection.selection_method import MODELS, TRAINING, Selection


@register
class MooreLewis(Selection):
    """Train on the out-of-domain pairs whose targets an in-domain language model prefers."""

    name = "moore-lewis"
    citation = "Moore and Lewis 2010"
    departures = f"The paper selects text for a language model. {MODELS} {TRAINING}"

    def scores(self, pool: Step[Parallel], task: Task, workspace: Workspace) -> Step[RankingScores]:
        return workspace.step(score_moore_lewis, pool, task.in_mono_target)
