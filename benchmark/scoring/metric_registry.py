"""The metrics that can be named: ours, those of installed packages, and those of plugin files."""

import functools
import importlib
import pkgutil
import re
from collections.abc import Iterable
from typing import Any, TypeVar

from damt_bench.datasets.errors import InputError, unknown_name
from damt_bench.methods.core.keys.code_version import is_ours
from damt_bench.methods.core.plugins import (
    NameClashError,
    admit,
    is_admitted,
    load_entry_points,
    note_displaced,
)
from damt_bench.scoring.metric import EvaluationSet, Metric

ENTRY_POINTS = "damt_bench.metrics"
FIRST = ("bleu", "chrf2", "chrf1", "ter")
_NAME = re.compile(r"(?!(dev|out|p|sd|gain|low|high|wins)_)[a-z][a-z0-9_]{0,39}")
# A metric's name is a column of results.csv and of the summary.
_TAKEN = """
    pair out_domain in_domain method label options backbone start size seed reads status updates
    seconds cpu_seconds device tokens sentences_per_second translating_device translating_tokens
    megabytes trials chosen baseline external problem key task system tier seeds test resamples
    varied size_words signatures notes line source reference output length
"""

Registered = TypeVar("Registered", bound=type[Metric])
_metrics: dict[str, type[Metric]] = {}
_displaced: dict[str, type[Metric]] = {}
"""Built-in metrics that gave way to a plugin, and come back if it goes."""


def register_metric(kind: Registered) -> Registered:
    """Class decorator that makes a metric known by its `name`."""
    place, name = f"{kind.__module__}.{kind.__qualname__}", getattr(kind, "name", None)
    if not (isinstance(kind, type) and issubclass(kind, Metric)):
        raise InputError(f"{place} needs to be a subclass of damt_bench.Metric.")
    if not (isinstance(name, str) and _NAME.fullmatch(name)) or name in _TAKEN.split():
        raise InputError(f"{place} needs a `name` in lower case that is no column of a table.")
    if (kind.sentence_scores, kind.statistics) == (Metric.sentence_scores, Metric.statistics):
        raise InputError(f"{place} needs a `sentence_scores` or a `statistics`.")
    if not is_ours(kind.__module__):
        _load_built_in()
    known = _registered().get(name, kind)
    if (other := f"{known.__module__}.{known.__qualname__}") != place:
        if name in FIRST or not is_ours(known.__module__):
            raise NameClashError(f"{place} and {other} are both named {name!r}. Rename one.")
        _displaced[name] = known
        note_displaced("metric", name, kind)
    admit(kind)
    _metrics[name] = kind
    return kind


def all_metrics() -> dict[str, type[Metric]]:
    """In the order of a table's columns."""
    _load_installed()
    known = _registered()
    return {name: known[name] for name in (*FIRST, *sorted(known))}


def _registered() -> dict[str, type[Metric]]:
    return _displaced | {name: kind for name, kind in _metrics.items() if is_admitted(kind)}


def metric_named(spelled: str) -> Metric:
    name, _, argument = spelled.strip().partition(":")
    name = {"chrf": "chrf2"}.get(name.lower(), name.lower())
    if name not in (known := all_metrics()):
        raise unknown_name("metric", name, known)
    return known[name](argument)


def checked_metrics(spelled: str | Iterable[str]) -> list[Metric]:
    """Those of `--metrics`, refused now if a package or a model is missing."""
    listed = [spelled] if isinstance(spelled, str) else spelled
    metrics = [metric_named(it) for each in listed for it in each.split(",") if it.strip()]
    for metric in metrics:
        metric.check()
    return metrics


def metrics_for(test: EvaluationSet, asked: Iterable[Metric], where: str) -> list[Metric]:
    """The automatic ones that suit the set, and those asked for, which must."""
    chosen = {name: kind() for name, kind in all_metrics().items() if kind.automatic}
    chosen = {name: metric for name, metric in chosen.items() if not metric.lack(test)}
    for metric in asked:
        if lack := metric.lack(test):
            raise InputError(f"The metric {metric.name} cannot score {where}: it needs {lack}.")
        chosen[metric.name] = metric
    return list(chosen.values())


def described(metric: Metric) -> dict[str, Any]:
    """All that a table needs to know of it."""
    title, better = metric.title or metric.name, metric.higher_is_better
    return {
        "name": metric.name,
        "title": title,
        "higher_is_better": better,
        "decimals": metric.decimals,
    }


@functools.cache
def _load_installed() -> None:
    _load_built_in()
    load_entry_points(ENTRY_POINTS, register_metric)


def _load_built_in() -> None:
    package = importlib.import_module("damt_bench.scoring.metrics")
    for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(found.name)
