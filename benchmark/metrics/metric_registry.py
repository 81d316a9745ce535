"""The metrics that can be named: ours, those of installed packages, and those of plugin files."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

from damt_bench.base.class_registry import Registry
from damt_bench.base.errors import InputError
from damt_bench.metrics.metric import EvaluationSet, Metric

ENTRY_POINTS = "damt_bench.metrics"
FIRST = ("bleu", "chrf2", "chrf1", "ter")
_NAME = re.compile(r"(?!(dev|out|p|sd|gain|low|high|wins)_)[a-z][a-z0-9_]{0,39}")
# A metric's name is a column of results.csv and of the summary.
_TAKEN = """
    pair out_domain in_domain method label options backbone start size seed reads status updates
    seconds cpu_seconds device tokens sentences_per_second translating_device translating_tokens
    megabytes trials chosen baseline external problem key task system tier seeds test resamples
    varied size_words signatures notes line source reference output length
    test_domain domain_label role in_pairs_from in_pairs engine_settings gpu_seconds
    trained_parameters options_in_use
"""

Registered = TypeVar("Registered", bound=type[Metric])


def _lack(kind: object) -> str | None:
    """Return what a class lacks before it can be a metric."""
    if not (isinstance(kind, type) and issubclass(kind, Metric)):
        return "to be a subclass of damt_bench.Metric"
    name = getattr(kind, "name", None)
    if not (isinstance(name, str) and _NAME.fullmatch(name)) or name in _TAKEN.split():
        return "a `name` in lower case that is no column of a table"
    if (kind.sentence_scores, kind.statistics) == (Metric.sentence_scores, Metric.statistics):
        return "a `sentence_scores` or a `statistics`"
    return None


METRICS = Registry[type[Metric]]("metric", ["damt_bench.metrics.built_in"], ENTRY_POINTS, _lack)


def register_metric(kind: Registered) -> Registered:
    """Class decorator that makes a metric known by its `name`."""
    METRICS.register(kind)
    return kind


def all_metrics() -> dict[str, type[Metric]]:
    """Return the metrics in the order of a table's columns."""
    known = METRICS.all()
    return {name: known[name] for name in (*FIRST, *sorted(known))}


def name_in(spelled: str) -> str:
    """Return the metric's name in a value of `--metrics`, such as "chrF" or "comet:MODEL"."""
    name = spelled.partition(":")[0].strip().lower()
    return "chrf2" if name == "chrf" else name


def metric_named(spelled: str) -> Metric:
    return METRICS.named(name_in(spelled))(spelled.strip().partition(":")[2])


def checked_metrics(spelled: str | Iterable[str]) -> list[Metric]:
    """Return the metrics of `--metrics`, and refuse any whose package or model is missing."""
    listed = [spelled] if isinstance(spelled, str) else spelled
    metrics = [metric_named(name) for name in ",".join(listed).split(",") if name.strip()]
    for metric in metrics:
        metric.check()
    return metrics


def metrics_for(test: EvaluationSet, asked: Iterable[Metric], where: str) -> list[Metric]:
    """Return the automatic metrics that can score the set, and those asked for, which must."""
    chosen = {name: kind() for name, kind in all_metrics().items() if kind.automatic}
    chosen = {name: metric for name, metric in chosen.items() if not metric.lack(test)}
    for metric in asked:
        if lack := metric.lack(test):
            raise InputError(f"The metric {metric.name} cannot score {where}: it needs {lack}.")
        chosen[metric.name] = metric
    return list(chosen.values())


def described(metric: Metric) -> dict[str, Any]:
    """Return all that a table needs to know of a metric."""
    title, better = metric.title or metric.name, metric.higher_is_better
    return {
        "name": metric.name,
        "title": title,
        "higher_is_better": better,
        "decimals": metric.decimals,
    }
