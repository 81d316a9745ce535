"""Scoring as a step, so that it runs where the others do, and only once."""

from collections.abc import Iterable, Sequence

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.text.writing import writing_of
from damt_bench.metrics.metric import EvaluationSet, Metric, without_blanks
from damt_bench.scoring.statistics_store import Statistics, StatisticsStore


def evaluation_set(
    references: Sequence[Iterable[str]],
    sources: Iterable[str],
    language: str,
    glossary: Iterable[tuple[str, str]] = (),
) -> EvaluationSet:
    """Of a run, whose target language is known."""
    writing, lines = writing_of(language), without_blanks([list(it) for it in references])
    return EvaluationSet(lines, list(sources), language, writing, writing.tokenize, list(glossary))


def score_outputs(
    metrics: Sequence[Metric],
    outputs: Text,
    sources: Text,
    references: Sequence[Text],
    glossary: Parallel,
) -> Statistics:
    test = evaluation_set(references, sources, outputs.language, glossary)
    return StatisticsStore(step_context().folder, test).statistics(metrics, [list(outputs)])[0]
