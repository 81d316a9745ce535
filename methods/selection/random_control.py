"""The control for selection."""

from typing import Literal

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.selection.ranking_steps import keep_random
from damt_bench.methods.selection.selection_method import Selection, pool_of
from damt_bench.methods.systems.system import System


class RandomOptions(Options):
    like: Literal["moore-lewis", "axelrod", "tfidf-select"] = "moore-lewis"
    """The method whose number of pairs it takes, with the run's options for that method."""


@register
class RandomSelect(Method):
    """Train on as many pairs as a selection method keeps, drawn at random."""

    name = "random-select"
    citation = "none (a control)"
    reads = Selection.reads
    optional = {*Selection.optional, Resource.IN_MONO_SOURCE}
    Options = RandomOptions
    options: RandomOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        like = workspace.method(self.options.like)
        assert isinstance(like, Selection)
        task.require(like.reads)
        drawn = workspace.step(keep_random, pool_of(task, workspace), like.select(task, workspace))
        return workspace.adapt([Translate(drawn, domain="out")])
