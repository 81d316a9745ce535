"""A task's rows, gathered into systems and made ready to compare."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean
from typing import Any, NamedTuple

from damt_bench.base.errors import unknown_name
from damt_bench.datasets.task_data import Resource
from damt_bench.metrics.metric import Numbers
from damt_bench.metrics.metric_registry import name_in
from damt_bench.results.local_paths import backbone_name, in_message, in_settings
from damt_bench.results.manifest import TaskDetails
from damt_bench.results.record import (
    DEFAULT_BASELINE,
    SPLITS,
    UNKNOWN_DATA,
    Split,
    Status,
    score_column,
)
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_files import TaskName
from damt_bench.results.run_folder import RunFolder
from damt_bench.scoring.judgement import MARGIN, Judgement
from damt_bench.scoring.significance import PairedTests, Resampling, resamples_for
from damt_bench.scoring.statistics_store import Statistics

TIERS = WITHOUT_PAIRS, WITH_PAIRS, CEILING, EXTERNAL = (
    "no in-domain pairs",
    "in-domain pairs",
    "ceiling",
    "external",
)


@dataclass(frozen=True, eq=False)
class ScoredSystem:
    """A scored system is one label at one size, with a row for each seed."""

    rows: tuple[ResultRow, ...]

    @property
    def first(self) -> ResultRow:
        return self.rows[0]

    @property
    def label(self) -> str:
        return self.first.label

    @property
    def name(self) -> str:
        return self.label if self.first.size is None else f"{self.label} @ {self.first.size}"

    @property
    def status(self) -> Status:
        """The status of its worst seed, so that a failure is never averaged away."""
        statuses = {row.status for row in self.rows}
        return "failed" if "failed" in statuses else "collapsed" if statuses != {"ok"} else "ok"

    @property
    def reads(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.reads.split()))

    @property
    def in_pairs_from(self) -> list[str]:
        """The resources from which it learned real in-domain pairs."""
        return sorted({name for row in self.rows for name in row.in_pairs_from.split()})

    @property
    def tier(self) -> str:
        if self.first.external or UNKNOWN_DATA in self.reads:
            return EXTERNAL
        if Resource.IN_PARALLEL_ALL in self.in_pairs_from:
            return CEILING
        return WITH_PAIRS if self.in_pairs_from else WITHOUT_PAIRS

    @property
    def is_floor(self) -> bool:
        """Whether it only copies text: its input, or the matches in a memory."""
        return self.first.role == "floor"

    @property
    def is_source(self) -> bool:
        """Whether it copies its input."""
        return self.is_floor and not self.reads

    @property
    def is_trained_here(self) -> bool:
        """Whether another seed could change it."""
        return not set(self.reads) <= {UNKNOWN_DATA}

    @property
    def pretrained(self) -> bool:
        """Whether its backbone names a model, which others trained on text that no audit saw."""
        return any(":" in row.backbone for row in self.rows)

    def by_seed(self, column: str) -> dict[int, float]:
        """Return each seed's score or cost. There are none unless every seed has one."""
        values = {row.seed: row.number(column) for row in self.rows}
        return {} if any(map(math.isnan, values.values())) else values

    def mean(self, column: str) -> float:
        return fmean(row.number(column) for row in self.rows)


def gather(rows: Iterable[ResultRow]) -> list[ScoredSystem]:
    seeds: dict[tuple[TaskName, str, int | None], list[ResultRow]] = {}
    for row in rows:
        seeds.setdefault((row.task, row.label, row.size), []).append(row)
    return [
        ScoredSystem(tuple(sorted(group, key=lambda row: row.seed))) for group in seeds.values()
    ]


def unadapted_among(systems: Iterable[ScoredSystem]) -> list[ScoredSystem]:
    """Return the plain unadapted systems of each engine, with the run's own backbone first."""
    found = [
        system
        for system in systems
        if system.first.role == "unadapted" and system.label == system.first.method
    ]
    return sorted(found, key=lambda system: system.label != DEFAULT_BASELINE)


def _baseline_of(
    system: ScoredSystem, scored: Sequence[ScoredSystem], chosen: str | None
) -> ScoredSystem | None:
    """Return the system with the chosen label, else its family's baseline, else the unadapted."""
    if not chosen and system.label == DEFAULT_BASELINE:
        return None
    candidates = [other for other in scored if other.label == (chosen or system.first.baseline)]
    if not chosen:
        candidates += unadapted_among(scored)
    for other in candidates:
        if other.label != system.label and other.first.size in (None, system.first.size):
            return other
    return None


class TaskResults:
    """This is the one source of a task's scores and tests, which both come from its statistics."""

    def __init__(
        self,
        folder: RunFolder,
        name: TaskName,
        rows: Sequence[ResultRow],
        baseline: str | None = None,
        primary: str = "bleu",
    ) -> None:
        self.folder, self.name, self.entry = folder, name, folder.task(name)
        self.scoring = folder.scoring(name)
        self.metrics = {metric.name: metric for metric in self.scoring.metrics}
        self.primary = self.metrics.get(primary, self.metrics["bleu"])
        self._statistics = {split: self._read_statistics(rows, split) for split in SPLITS}
        self._tests: dict[tuple[str, Split, int], PairedTests] = {}
        self.systems = gather(self._with_scores(_without_paths(row)) for row in rows)
        self.scored = [system for system in self.systems if system.status != "failed"]
        self.baselines = {
            system.name: other
            for system in self.scored
            if (other := _baseline_of(system, self.scored, baseline))
        }
        self.by_label: dict[str, list[ScoredSystem]] = {}
        """Each label's systems, the smallest size first."""
        for system in sorted(self.systems, key=lambda system: system.first.size or 0):
            self.by_label.setdefault(system.label, []).append(system)
        self.full_size = [
            system for system in self.systems if system is self.by_label[system.label][-1]
        ]
        usable = [system for system in self.full_size if system.status != "failed"]
        self.unadapted = next(iter(unadapted_among(usable)), None)
        self.source = next((one for one in usable if one.is_source), None)
        """The system that copies its input."""

    @cached_property
    def details(self) -> TaskDetails:
        return self.folder.task_details(self.name)

    def varied(self, system: ScoredSystem) -> str:
        if system.first.size is None:
            return ""
        return system.first.varied or str(self.folder.manifest.terms.get("vary", ""))

    def in_pairs(self, system: ScoredSystem) -> int | None:
        """Return the number of in-domain pairs that a system learned from, if that is known."""
        if system.tier == EXTERNAL:
            return None
        if not system.in_pairs_from:
            return 0
        if system.first.in_pairs is not None:
            return system.first.in_pairs
        if system.first.size and self.varied(system) == Resource.IN_PARALLEL:
            return system.first.size
        for resource in (Resource.IN_PARALLEL_ALL, Resource.IN_PARALLEL):
            if resource in system.in_pairs_from:
                return self.entry.data[f"{resource}-source"].lines
        return None

    def lines(self, name: str, split: Split = "test") -> list[str]:
        return self.folder.lines(self.name, split, name)

    def measured(self, metric: str, split: Split = "test") -> dict[str, list[Numbers]]:
        """Return each seed's statistics by one metric, for the systems whose seeds all have any."""
        statistics = self._statistics[split]
        return {
            system.name: [statistics[row.name][metric] for row in system.rows]
            for system in self.scored
            if all(metric in statistics.get(row.name, ()) for row in system.rows)
        }

    def merit(self, system: ScoredSystem) -> float:
        """Return the score by the primary metric, negated if a lower one is better."""
        return self.primary.direction * system.mean(self.primary.name)

    def resampling(self, split: Split = "test", comparisons: int | None = None) -> Resampling:
        return Resampling(
            self.folder.line_count(self.name, split),
            self.details.groups.get(split),
            resamples_for(len(self.baselines) if comparisons is None else comparisons),
        )

    def tests(
        self, metric: str | None = None, split: Split = "test", comparisons: int | None = None
    ) -> PairedTests:
        """Return the tests among the task's systems, by default by the primary metric."""
        metric, resampling = metric or self.primary.name, self.resampling(split, comparisons)
        key = metric, split, resampling.resamples
        if key not in self._tests:
            self._tests[key] = PairedTests(
                self.metrics[metric],
                self.measured(metric, split),
                resampling,
                seeds={system.name: [row.seed for row in system.rows] for system in self.scored},
                fixed={system.name for system in self.scored if not system.is_trained_here},
            )
        return self._tests[key]

    @cached_property
    def differences(self) -> dict[str, dict[str, Any]]:
        """The columns of every metric's test, for each system that has a baseline."""
        found: dict[str, dict[str, Any]] = {name: {} for name in self.baselines}
        for metric in self.metrics:
            measured = self.measured(metric)
            baselines = {
                name: baseline.name
                for name, baseline in self.baselines.items()
                if name in measured and baseline.name in measured
            }
            for name, columns in self.tests(metric).table(baselines).items():
                found[name] |= columns
        return found

    def _read_statistics(self, rows: Sequence[ResultRow], split: Split) -> dict[str, Statistics]:
        column = score_column("bleu", split)
        names = [row.name for row in rows if not math.isnan(row.number(column))]
        if not names:
            return {}
        outputs = [self.lines(name, split) for name in names]
        return dict(zip(names, self.scoring.statistics(split, outputs), strict=True))

    def _with_scores(self, row: ResultRow) -> ResultRow:
        """Return the row with its statistics' scores. It has failed if its outputs were edited."""
        scores = dict(row.scores)
        for split, statistics in self._statistics.items():
            for name, values in statistics.get(row.name, {}).items():
                scores[score_column(name, split)] = self.metrics[name].score(values)
            bleu = score_column("bleu", split)
            path = self.folder.text_path(self.name, split, row.name)
            has_moved = abs(scores.get(bleu, 0) - row.scores.get(bleu, 0)) > 0.01
            if has_moved and not self.folder.ledger.is_ours(path):
                problem = (
                    f"{path.name} of the {split} set was changed after it was scored. Restore it, "
                    "or repeat the run. `damt-bench add` scores outputs of your own"
                )
                return row.model_copy(update={"status": "failed", "problem": problem, "scores": {}})
        return row.model_copy(update={"scores": scores})


class SystemOn(NamedTuple):
    task: TaskResults
    system: ScoredSystem


def judge_across(
    pairs: Sequence[tuple[SystemOn, SystemOn]], metric: str, margin: float = MARGIN
) -> list[Judgement]:
    """Judge systems against others that may be of other tasks or runs, on one test set."""
    if not pairs:
        return []
    sides = {str(place): side for place, side in enumerate(chain.from_iterable(pairs))}
    first = pairs[0][0].task
    tests = PairedTests(
        first.metrics[metric],
        {key: task.measured(metric)[system.name] for key, (task, system) in sides.items()},
        first.resampling(comparisons=len(pairs)),
        {key: [row.seed for row in system.rows] for key, (_, system) in sides.items()},
    )
    keys = list(sides)
    return tests.judge_together(list(zip(keys[::2], keys[1::2], strict=True)), margin)


def tasks_of(
    folder: RunFolder, rows: Sequence[ResultRow], baseline: str | None = None, primary: str = "bleu"
) -> list[TaskResults]:
    return [
        TaskResults(folder, name, [row for row in rows if row.task == name], baseline, primary)
        for name in dict.fromkeys(row.task for row in rows)
    ]


def primary_of(folders: Sequence[RunFolder], asked: str | None) -> str:
    """Return the name of the metric that was asked for, else that of the runs, else BLEU's."""
    tasks = [task for folder in folders for task in folder.manifest.tasks]
    known = {metric.name for task in tasks for metric in task.metrics}
    if asked is not None:
        if known and name_in(asked) not in known:
            where = ", ".join(str(folder.path) for folder in folders)
            raise unknown_name(f"metric of {where}:", asked, known)
        return name_in(asked)
    studies = [folder.manifest.settings.get("study", {}) for folder in folders]
    stored = {name_in(study.get("primary", "bleu")) for study in studies}
    return stored.pop() if len(stored) == 1 and stored <= known else "bleu"


def has_old_scores(folder: RunFolder, task: TaskName) -> bool:
    """Return whether results.csv holds a score by an earlier definition of its metric."""
    scoring, stored = folder.scoring(task), folder.task(task).signatures
    return any(
        stored[metric.name] != metric.signature(scoring.test()) for metric in scoring.metrics
    )


def _without_paths(row: ResultRow) -> ResultRow:
    """Return the row as reports show it. They are handed on, so they hold no local path."""
    changes = {"backbone": backbone_name(row.backbone), "problem": in_message(row.problem)}
    for name in ("options", "chosen"):
        values = in_settings(json.loads(getattr(row, name)))
        changes[name] = json.dumps(values, sort_keys=True, ensure_ascii=False)
    return row.model_copy(update=changes)
