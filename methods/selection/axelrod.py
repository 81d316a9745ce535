"""Selection by cross-entropy difference in both languages."""

from damt_bench.datasets.corpus import Parallel
from damt_bench.datasets.task import Resource
from damt_bench.methods.engines.ngram.ranking import Scores
from damt_bench.methods.registry import register
from damt_bench.methods.selection.base import MODELS, TRAINING, Selection, SelectionOptions
from damt_bench.methods.selection.steps import score_axelrod
from damt_bench.methods.step import Step
from damt_bench.methods.task import Task
from damt_bench.methods.workspace import Workspace


class AxelrodOptions(SelectionOptions):
    saturate: bool = False
    """Add each further pair that has a word seen under 10 times in the further pairs kept."""


@register
class Axelrod(Selection):
    """Train on the out-of-domain pairs with the best Moore-Lewis scores in both languages."""

    name = "axelrod"
    citation = "Axelrod, He and Gao 2011; Lewis and Eetemadi 2013"
    reads = {*Selection.reads, Resource.IN_MONO_SOURCE}
    departures = f"The in-domain text need not be parallel. {MODELS} {TRAINING}"
    Options = AxelrodOptions
    options: AxelrodOptions

    def scores(self, pool: Step[Parallel], task: Task, workspace: Workspace) -> Step[Scores]:
        return workspace.step(score_axelrod, pool, task.in_mono_source, task.in_mono_target)

    def saturates(self) -> bool:
        return self.options.saturate
