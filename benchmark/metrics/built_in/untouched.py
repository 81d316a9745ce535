"""The percentage of segments that equal a reference, and so need no editing."""

from collections.abc import Sequence

from damt_bench.metrics.metric import EvaluationSet, Metric
from damt_bench.metrics.metric_registry import register_metric


@register_metric
class Untouched(Metric):
    name, title, bounds = "untouched", "untouched", (0, 100)
    light = True

    def sentence_scores(self, outputs: Sequence[str], test: EvaluationSet) -> list[float]:
        pairs = zip(outputs, test.choices(), strict=True)
        return [100.0 * (output.strip() in map(str.strip, choices)) for output, choices in pairs]

    def signature(self, test: EvaluationSet) -> str:
        return f"nrefs:{len(test.references)}|version:1"
