"""A translation memory in front of another method's system."""

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.neural_settings import Share
from damt_bench.methods.engines.retrieval.translation_memory import SAFE_MATCH, TranslationMemory
from damt_bench.methods.stacking.fitting import best_on_dev
from damt_bench.methods.systems.system import System
from damt_bench.methods.systems.wrappers.memory import MemorySystem
from damt_bench.metrics.criterion import Judge

# Of equal scores on dev the first wins, so the safest comes first.
THRESHOLDS = (1.0, 0.95, 0.9, SAFE_MATCH)


class FuzzyMatchOptions(Options):
    over: str = "unadapted"
    """The method whose system translates the lines that have no match."""
    threshold: Share | None = None
    """The least similarity of a match; 1 is exact. By default, the best on dev from 0.85 up."""


def fit_threshold(
    pairs: Parallel, fallback: System, translated: Text, judge: Judge
) -> MemorySystem:
    """Choose the threshold on dev, given the fallback's translation of it."""
    matches = list(map(TranslationMemory(pairs, min(THRESHOLDS)).best, judge.dev.source))

    def outputs_at(threshold: float) -> list[str]:
        return [
            match.text if match and (match.score or 0) >= threshold else output
            for match, output in zip(matches, translated, strict=True)
        ]

    return MemorySystem(pairs, best_on_dev("threshold", THRESHOLDS, outputs_at, judge), fallback)


@register
class FuzzyMatch(Method):
    """Give the target of the best match among the in-domain pairs, or else translate."""

    name = "fuzzy-match"
    citation = "Koehn and Senellart 2010"
    reads = {Resource.OUT_PARALLEL, Resource.IN_PARALLEL, Resource.IN_DEV}
    optional = {Resource.OUT_PARALLEL}
    departures = "It is their memory baseline with a fallback: no match is repaired."
    gives = "text"
    Options = FuzzyMatchOptions
    options: FuzzyMatchOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        pairs, fallback = task.in_parallel, workspace.system(self.options.over)
        label, gpu, trials = f"{self.name}: fit", fallback.gpu, fallback.trials
        if (threshold := self.options.threshold) is not None:
            inputs = (pairs, threshold, fallback)
            return workspace.step(MemorySystem, *inputs, label=label, gpu=gpu, trials=trials)
        translated = workspace.translate_sources(fallback, workspace.dev)
        given = (pairs, fallback, translated, workspace.judge)
        trials += len(THRESHOLDS) - 1
        return workspace.step(fit_threshold, *given, label=label, gpu=gpu, trials=trials)
