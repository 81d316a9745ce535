"""A task's rows, gathered into systems and made ready to compare."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from damt_bench.datasets.task_data import Resource
from damt_bench.metrics.metric import Numbers
from damt_bench.results.manifest import TaskDetails
from damt_bench.results.record import (
    DEFAULT_BASELINE,
    UNADAPTED,
    UNKNOWN_DATA,
    Split,
    Status,
    score_column,
)
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_files import TaskName
from damt_bench.results.run_folder import RunFolder
from damt_bench.scoring.significance import PairedTests, Resampling, resamples_for
from damt_bench.scoring.statistics_store import Statistics

PRETRAINED_BACKBONES = ("hf:", "xlm:", "endpoint:")


@dataclass(frozen=True, eq=False)
class ScoredSystem:
    """One label at one size, with a row for each seed."""

    rows: tuple[ResultRow, ...]

    @property
    def first(self) -> ResultRow:
        return self.rows[0]

    @property
    def name(self) -> str:
        label, size = self.first.label, self.first.size
        return label if size is None else f"{label} @ {size}"

    @property
    def status(self) -> Status:
        """That of its worst seed, so that a failure is never averaged away."""
        statuses = {row.status for row in self.rows}
        return "failed" if "failed" in statuses else "collapsed" if statuses != {"ok"} else "ok"

    @property
    def reads(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.reads.split()))

    @property
    def tier(self) -> str:
        if self.first.external or UNKNOWN_DATA in self.reads:
            return "external"
        if Resource.IN_PARALLEL_ALL in self.reads:
            return "ceiling"
        return "in-domain pairs" if Resource.IN_PARALLEL in self.reads else "no in-domain pairs"

    @property
    def pretrained(self) -> bool:
        """Whether it stands on a model that others trained, on text that no audit has seen."""
        return any(row.backbone.startswith(PRETRAINED_BACKBONES) for row in self.rows)

    def mean(self, column: str) -> float:
        return fmean(row.number(column) for row in self.rows)


def gather(rows: Iterable[ResultRow]) -> list[ScoredSystem]:
    seeds: dict[tuple[TaskName, str, int | None], list[ResultRow]] = {}
    for row in rows:
        seeds.setdefault((row.task, row.label, row.size), []).append(row)
    return [ScoredSystem(tuple(sorted(it, key=lambda row: row.seed))) for it in seeds.values()]


def baseline_of(
    system: ScoredSystem, among: Sequence[ScoredSystem], chosen: str | None = None
) -> ScoredSystem | None:
    """What it is tested against: the chosen label, else its family's, else the unadapted system."""
    row = system.first
    for label in [chosen] if chosen else [row.baseline, *UNADAPTED]:
        for other in among:
            if (
                (other.first.task, other.first.label) == (row.task, label)
                and other.first.size in (None, row.size)
                and other.status != "failed"
                and label != row.label
                and (chosen or row.label != DEFAULT_BASELINE)
            ):
                return other
    return None


class TaskResults:
    """Scores here come from the outputs themselves, through their stored statistics."""

    def __init__(
        self, folder: RunFolder, name: TaskName, rows: Sequence[ResultRow], baseline: str | None
    ) -> None:
        self.folder, self.name, self.entry = folder, name, folder.task(name)
        self.scoring = folder.scoring(name)
        self.metrics = {metric.name: metric for metric in self.scoring.metrics}
        self.systems = gather(rows)
        self.scored = [system for system in self.systems if system.status != "failed"]
        self.baselines = {
            system.name: other
            for system in self.scored
            if (other := baseline_of(system, self.systems, baseline))
        }
        self.by_label: dict[str, list[ScoredSystem]] = {}
        """Each label's systems, the smallest size first."""
        for system in sorted(self.systems, key=lambda it: it.first.size or 0):
            self.by_label.setdefault(system.first.label, []).append(system)
        self.full_size = [it for it in self.systems if it is self.by_label[it.first.label][-1]]
        unadapted = (self.by_label[label][-1] for label in UNADAPTED if label in self.by_label)
        self.unadapted = next((it for it in unadapted if it.status != "failed"), None)
        self._tests: dict[tuple[str, Split, int], PairedTests] = {}
        self._statistics: dict[Split, dict[str, list[Statistics]]] = {}

    @cached_property
    def details(self) -> TaskDetails:
        return self.folder.task_details(self.name)

    def varied(self, system: ScoredSystem) -> str:
        if system.first.size is None:
            return ""
        return system.first.varied or str(self.folder.manifest.terms.get("vary", ""))

    def in_pairs(self, system: ScoredSystem) -> int | None:
        """How many in-domain training pairs it had. None for an external system."""
        if system.tier == "external":
            return None
        if Resource.IN_PARALLEL_ALL in system.reads:
            return self.entry.data[f"{Resource.IN_PARALLEL_ALL}-source"].lines
        if Resource.IN_PARALLEL not in system.reads:
            return 0
        if system.first.size and self.varied(system) == Resource.IN_PARALLEL:
            return system.first.size
        return self.entry.data[f"{Resource.IN_PARALLEL}-source"].lines

    def lines(self, name: str, split: Split = "test") -> list[str]:
        return self.folder.lines(self.name, split, name)

    def statistics(self, split: Split = "test") -> dict[str, list[Statistics]]:
        """Each seed's statistics, for the systems whose seeds all translated the split."""
        if split not in self._statistics:
            column = score_column("bleu", split)
            systems = [it for it in self.scored if not math.isnan(it.mean(column))]
            outputs = [self.lines(row.name, split) for it in systems for row in it.rows]
            measured = iter(self.scoring.statistics(split, outputs))
            self._statistics[split] = {it.name: [next(measured) for _ in it.rows] for it in systems}
        return self._statistics[split]

    def measured(self, metric: str, split: Split = "test") -> dict[str, list[Numbers]]:
        """One metric's statistics, for the systems whose seeds all have them."""
        return {
            name: [measured[metric] for measured in seeds]
            for name, seeds in self.statistics(split).items()
            if all(metric in measured for measured in seeds)
        }

    def scores(self, system: ScoredSystem, metric: str, split: Split = "test") -> dict[int, float]:
        """By seed. Empty if the system has no score there."""
        seeds = zip(system.rows, self.measured(metric, split).get(system.name, ()), strict=False)
        return {row.seed: self.metrics[metric].score(measured) for row, measured in seeds}

    def score(self, system: ScoredSystem, metric: str, split: Split = "test") -> float:
        return fmean(self.scores(system, metric, split).values() or [math.nan])

    def resampling(self, split: Split = "test", comparisons: int | None = None) -> Resampling:
        return Resampling(
            self.folder.line_count(self.name, split),
            self.details.groups.get(split),
            resamples_for(len(self.baselines) if comparisons is None else comparisons),
        )

    def tests(
        self, metric: str, split: Split = "test", comparisons: int | None = None
    ) -> PairedTests:
        resampling = self.resampling(split, comparisons)
        key = metric, split, resampling.resamples
        self._tests[key] = self._tests.get(key) or PairedTests(
            self.metrics[metric],
            self.measured(metric, split),
            resampling,
            seeds={it.name: [row.seed for row in it.rows] for it in self.scored},
            fixed={it.name for it in self.scored if {*it.reads} <= {UNKNOWN_DATA}},
        )
        return self._tests[key]

    @cached_property
    def differences(self) -> dict[str, dict[str, float]]:
        """For each system that has a baseline, the columns of every metric's test."""
        found: dict[str, dict[str, float]] = {name: {} for name in self.baselines}
        for metric in self.metrics:
            have = self.measured(metric).keys()
            names = {n: it.name for n, it in self.baselines.items() if {n, it.name} <= have}
            for name, columns in self.tests(metric).table(names).items():
                found[name] |= columns
        return found
