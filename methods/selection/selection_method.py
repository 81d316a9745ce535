"""What the selection methods share: the pool, the cut and the training."""

from abc import abstractmethod
from collections.abc import Set
from typing import Annotated, ClassVar

from pydantic import Field

from damt_bench.base.corpus import Parallel
from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.engines.ngram.ranking import RankingScores
from damt_bench.methods.engines.ngram.selection import FRACTIONS
from damt_bench.methods.selection.ranking_steps import keep_best
from damt_bench.methods.steps.corpus_steps import concatenate
from damt_bench.methods.systems.system import System

TRAINING = "The selection is trained on from the run's starting weights, not from nothing."
MODELS = "The language models are of word bigrams, and none scores a line that it was made from."


class SelectionOptions(Options):
    fraction: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of the pool to keep. By default it is the one with the lowest dev perplexity."""


def pool_of(task: Task, workspace: Workspace) -> Step[Parallel]:
    """Return the out-of-domain pairs, and those of the study's `selection_pool`."""
    if not len(task.selection_pool.value):
        return task.out_parallel
    return workspace.step(concatenate, task.out_parallel, task.selection_pool, seeded=False)


class Selection(Method):
    """The base of methods that rank a pool of pairs by `scores`, and train on the best."""

    reads: ClassVar[Set[Resource]] = {
        Resource.OUT_PARALLEL,
        Resource.IN_MONO_TARGET,
        Resource.IN_DEV,
    }
    optional = {Resource.SELECTION_POOL}
    Options: ClassVar[type[SelectionOptions]] = SelectionOptions
    options: SelectionOptions

    @abstractmethod
    def scores(self, pool: Step[Parallel], task: Task, workspace: Workspace) -> Step[RankingScores]:
        """Return a score for each pair of the pool. Lower is better."""

    def saturates(self) -> bool:
        return False

    def select(self, task: Task, workspace: Workspace) -> Step[Parallel]:
        """Return the pairs of the pool that it keeps."""
        pool, fraction = pool_of(task, workspace), self.options.fraction
        cut = fraction or workspace.sides(workspace.dev)[1]
        inputs = (pool, self.scores(pool, task, workspace), cut, self.saturates())
        label, trials = f"{self.name}: select", 1 if fraction else len(FRACTIONS)
        return workspace.step(keep_best, *inputs, label=label, seeded=False, trials=trials)

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.adapt([Translate(self.select(task, workspace), domain="out")])
