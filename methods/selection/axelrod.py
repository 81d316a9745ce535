"""Selection by cross-entropy difference in both languages."""

from damt_bench.base.corpus import Parallel
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.ngram.ranking import RankingScores
from damt_bench.methods.selection.ranking_steps import score_axelrod
from damt_bench.methods.selection.selection_method import (
    MODELS,
    TRAINING,
    Selection,
    SelectionOptions,
)


class AxelrodOptions(SelectionOptions):
    saturate: bool = False
    """Whether to add each further pair that has a word seen under 10 times in those added."""


@register
class Axelrod(Selection):
    """Train on the out-of-domain pairs with the best Moore-Lewis scores in both languages."""

    name = "axelrod"
    citation = "Axelrod, He and Gao 2011; Lewis and Eetemadi 2013"
    reads = {*Selection.reads, Resource.IN_MONO_SOURCE}
    departures = f"The in-domain text need not be parallel. {MODELS} {TRAINING}"
    Options = AxelrodOptions
    options: AxelrodOptions

    def scores(self, pool: Step[Parallel], task: Task, workspace: Workspace) -> Step[RankingScores]:
        return workspace.step(score_axelrod, pool, task.in_mono_source, task.in_mono_target)

    def saturates(self) -> bool:
        return self.options.saturate
