"""Scoring as a step, so that it runs where the others do, and only once."""

from collections.abc import Sequence

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.metrics.metric import Metric, evaluation_set
from damt_bench.scoring.statistics_store import Statistics, StatisticsStore


def score_outputs(
    metrics: Sequence[Metric],
    outputs: Text,
    sources: Text,
    references: Sequence[Text],
    glossary: Parallel,
) -> Statistics:
    test = evaluation_set(references, sources, outputs.language, glossary)
    return StatisticsStore(step_context().folder, test).statistics(metrics, [list(outputs)])[0]
