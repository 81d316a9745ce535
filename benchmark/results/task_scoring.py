"""The metrics of one task of a run folder, and the statistics that the folder keeps of them."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from damt_bench.base.errors import InputError
from damt_bench.base.keys.code_version import is_ours
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.metrics.metric import EvaluationSet, Metric, evaluation_set
from damt_bench.metrics.metric_registry import all_metrics, metric_named
from damt_bench.results.manifest import MetricEntry, TaskEntry
from damt_bench.results.record import SPLITS, Split, on_split, score_column
from damt_bench.scoring.statistics_store import Statistics, StatisticsStore


class TaskScoring:
    def __init__(
        self,
        entry: TaskEntry,
        folder: Path,
        lines: Callable[[Split, str], list[str]],
        glossary: Sequence[tuple[str, str]],
    ) -> None:
        self._entry, self._language = entry, Pair.parse(entry.pair).target
        self._folder, self._lines, self._glossary = folder, lines, glossary
        self._sets: dict[Split, EvaluationSet] = {}

    def test(self, split: Split = "test") -> EvaluationSet:
        if split not in self._sets:
            references = [self._lines(split, name) for name in reference_names(self._entry, split)]
            sources = self._lines(split, "source")
            self._sets[split] = evaluation_set(references, sources, self._language, self._glossary)
        return self._sets[split]

    @functools.cached_property
    def metrics(self) -> list[Metric]:
        return [metric for entry in self._entry.metrics if (metric := self._metric(entry))]

    def keep(self, split: Split, outputs: Sequence[str], statistics: Statistics) -> None:
        store = StatisticsStore(self._folder, self.test(split))
        for metric in self.metrics:
            if metric.name in statistics and store.stored(metric, outputs) is None:
                store.keep(metric, outputs, statistics[metric.name])

    def statistics(
        self, split: Split, systems: Sequence[Sequence[str]], metrics: Sequence[Metric] = ()
    ) -> list[Statistics]:
        """Return what is stored or light, and what `metrics` compute. Others may be missing."""
        # The references are in normal form, so another form must not cost a system points.
        systems = [[normalise(line, self._language) for line in lines] for lines in systems]
        store = StatisticsStore(self._folder, self.test(split))
        own = on_split(self.metrics, split)
        light = [metric for metric in own if metric.light]
        found = store.statistics([*light, *on_split(metrics, split)], systems)
        for metric in own:
            for each, outputs in zip(found, systems, strict=True):
                if metric.name not in each and (got := store.stored(metric, outputs)) is not None:
                    each[metric.name] = got
        names = [metric.name for metric in own]
        return [{name: each[name] for name in names if name in each} for each in found]

    def scores(
        self, split: Split, systems: Sequence[Sequence[str]], metrics: Sequence[Metric] = ()
    ) -> list[dict[str, float]]:
        """Return each system's scores, by the columns of results.csv."""
        named = {metric.name: metric for metric in self.metrics}
        return [
            {score_column(name, split): named[name].score(sums) for name, sums in each.items()}
            for each in self.statistics(split, systems, metrics)
        ]

    def _metric(self, entry: MetricEntry) -> Metric | None:
        """Return the metric or, if it is not at hand, a stand-in that reads what it stored."""
        kind, signature = all_metrics().get(entry.name), self._entry.signatures[entry.name]
        if kind and entry.is_plugin and is_ours(kind.__module__):
            kind = None  # It only shares its name with the plugin's.
        if kind and kind.light and is_ours(kind.__module__):
            return kind(entry.argument)
        if kind is None and not entry.is_ratio:
            return None
        low, high = entry.bounds
        facts = {
            **entry.model_dump(include={"name", "title", "higher_is_better", "decimals"}),
            "bounds": (-np.inf if low is None else low, np.inf if high is None else high),
            "light": False,
            "signature": lambda self, test: signature,
        }
        stand_in: Metric = type("Recorded", (kind or Metric,), facts)(entry.argument)
        return stand_in

    def usable(self) -> list[Metric]:
        """Return the task's metrics that could score a further system on this machine."""
        found = []
        for entry in self._entry.metrics:
            with contextlib.suppress(InputError):
                metric = metric_named(f"{entry.name}:{entry.argument}")
                metric.check()
                if metric.signature(self.test()) == self._entry.signatures[entry.name]:
                    found.append(metric)
        return found


def reference_names(entry: TaskEntry, split: Split) -> list[str]:
    further = [name for name in entry.data if name.startswith(f"{SPLITS[split]}-reference-")]
    return ["reference", *(name.removeprefix(f"{SPLITS[split]}-") for name in further)]
