"""The control for selection."""

from typing import Literal

from damt_bench.datasets.task import Resource
from damt_bench.methods.engines.neural.objectives import Translate
from damt_bench.methods.engines.settings import Options
from damt_bench.methods.method import Method
from damt_bench.methods.registry import register
from damt_bench.methods.selection.base import Selection, pool_of
from damt_bench.methods.selection.steps import keep_best, keep_random
from damt_bench.methods.step import Step, ancestry
from damt_bench.methods.system import System
from damt_bench.methods.task import Task
from damt_bench.methods.workspace import Workspace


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
        steps = ancestry([workspace.system(self.options.like)])
        ranked = next(step for step in steps if step.function is keep_best)
        drawn = workspace.step(keep_random, pool_of(task, workspace), ranked)
        return workspace.adapt([Translate(drawn, domain="out")])
