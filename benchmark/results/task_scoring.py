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
from damt_bench.metrics.metric import EvaluationSet, Metric
from damt_bench.metrics.metric_registry import all_metrics, metric_named
from damt_bench.results.manifest import MetricEntry, TaskEntry
from damt_bench.results.record import SPLITS, Split, on_split, score_column
from damt_bench.scoring.scoring_step import evaluation_set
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
            references = [self._lines(split, it) for it in reference_names(self._entry, split)]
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
        """What is stored or light, and what `metrics` compute. A system may lack the others."""
        # The references are in normal form, so another form must not cost a system points.
        systems = [[normalise(line, self._language) for line in lines] for lines in systems]
        store = StatisticsStore(self._folder, self.test(split))
        own = on_split(self.metrics, split)
        found = store.statistics(
            [*(it for it in own if it.light), *on_split(metrics, split)], systems
        )
        for metric in own:
            for each, outputs in zip(found, systems, strict=True):
                if metric.name not in each and (got := store.stored(metric, outputs)) is not None:
                    each[metric.name] = got
        return [{it.name: each[it.name] for it in own if it.name in each} for each in found]

    def scores(
        self, split: Split, systems: Sequence[Sequence[str]], metrics: Sequence[Metric] = ()
    ) -> list[dict[str, float]]:
        """By the columns of results.csv."""
        named = {metric.name: metric for metric in self.metrics}
        return [
            {score_column(name, split): named[name].score(it) for name, it in each.items()}
            for each in self.statistics(split, systems, metrics)
        ]

    def _metric(self, entry: MetricEntry) -> Metric | None:
        """Itself or, where that is not to be had, a stand-in that reads what it stored."""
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
        """Of the metrics that are not light, those that could score a further system here."""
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
