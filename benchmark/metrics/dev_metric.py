"""Any metric as the one by which checkpoints, trials and weights are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

from damt_bench.base.corpus import Parallel
from damt_bench.base.errors import InputError
from damt_bench.metrics.criterion import USUAL_METRICS, DevMetric
from damt_bench.metrics.metric import EvaluationSet, Metric, evaluation_set, measure
from damt_bench.metrics.metric_registry import metric_named


@dataclass(frozen=True)
class MetricOnDev:
    """A metric with the glossary that it may read. A higher score is always better."""

    metric: Metric
    glossary: Parallel

    @property
    def title(self) -> str:
        title = self.metric.title or self.metric.name
        return title if self.metric.higher_is_better else f"{title}, negated"

    def score(self, outputs: Sequence[str], dev: Parallel) -> float:
        (statistics,) = measure(self.metric, [outputs], self.evaluation_set(dev))
        return self.metric.direction * self.metric.score(statistics)

    def evaluation_set(self, dev: Parallel) -> EvaluationSet:
        """Return the pairs as an evaluation set, unless the metric has nothing to count in them."""
        found = evaluation_set([dev.target], dev.source, dev.target.language, self.glossary)
        if lack := self.metric.lack(found):
            raise InputError(
                f"criterion.metric={self.metric.name} cannot score the dev pairs: it needs {lack}. "
                "Name another metric."
            )
        return found


def dev_metric(spelled: str, glossary: Parallel) -> str | DevMetric:
    """Return the `metric` of a `Judge` for a value of `criterion.metric`."""
    metric = metric_named(spelled)
    if metric.name in USUAL_METRICS:
        return metric.name
    metric.check()
    return MetricOnDev(metric, glossary)
