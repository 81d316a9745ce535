"""Stored scores and orderings that later runs are checked against."""

import json
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import pandas as pd
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, ValidationError, model_validator

from damt_bench.analysis.result_frames import Frames
from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.files import write_file
from damt_bench.base.format_versions import readable_version
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.results.run_files import json_text
from damt_bench.results.run_folder import RunFolder
from damt_bench.scoring.diagnostics import DIAGNOSTICS

FORMAT_VERSION = 2
TOLERANCE = 1.0
_ROUNDING = 1e-9
_STATUSES = {"ok": "not collapsed", "failed": "its run failed"}


class CheckResult(NamedTuple):
    task: str
    check: str
    expected: str
    found: float
    moved: float
    holds: bool
    remark: str = ""
    sentences: Sequence[Mapping[str, Any]] = ()
    """The sentences that suffered most."""
    answer: str = ""
    """What the paired test shows, in a check against an earlier run."""


class RunScores:
    """This gives each system's mean over seeds, of a column of `results.csv` or a diagnostic."""

    def __init__(self, folder: RunFolder) -> None:
        self._frames = Frames(folder)
        self.tasks = {str(task.name): task for task in self._frames.tasks}
        self.systems = {
            (name, system.name): system
            for name, task in self.tasks.items()
            for system in task.systems
        }
        if not self.systems:
            raise InputError(f"{folder.path} holds no results yet, so there is nothing to check.")
        self.failed = [system.name for system in self.systems.values() if system.status == "failed"]

    def status(self, task: str, system: str) -> str:
        return self.systems[task, system].status if (task, system) in self.systems else "missing"

    def score(self, task: str, system: str, metric: str) -> float:
        if (found := self.systems.get((task, system))) is None or found.status == "failed":
            return math.nan
        if metric in DIAGNOSTICS:
            by_system = self._frames["diagnostics"].set_index(["task", "system"])
            return float(by_system[metric][task, system])
        return found.mean(metric)

    def direction(self, metric: str) -> int:
        known = (task.metrics[metric] for task in self.tasks.values() if metric in task.metrics)
        return next((found.direction for found in known), 1)

    def require(self, metric: str, path: Path) -> None:
        columns = self._frames["results"].select_dtypes("number").columns
        if metric not in (valid := {*columns, *DIAGNOSTICS} - {"seed", "size"}):
            raise unknown_name(f"metric in {path}, or one that this run lacks:", metric, valid)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


class Score(_Strict):
    task: str
    system: str
    metric: str = "bleu"
    expected: float | None = None
    tolerance: NonNegativeFloat | None = None
    floor: float | None = None
    ceiling: float | None = None
    status: Literal["ok", "collapsed"] = "ok"

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        given = [value is not None for value in (self.expected, self.tolerance)]
        if any(given) != all(given) or (self.expected, self.floor, self.ceiling) == (None,) * 3:
            raise ValueError("give `expected` with `tolerance`, or a `floor` or a `ceiling`")
        return self

    def check(self, run: RunScores) -> CheckResult:
        found, status = (
            run.score(self.task, self.system, self.metric),
            run.status(self.task, self.system),
        )
        moved, limits = math.nan, {}
        if self.expected is not None and self.tolerance is not None:
            moved = found - self.expected
            limits[f"{self.expected:g} ± {self.tolerance:g}"] = self.tolerance - abs(moved)
        if self.floor is not None:
            limits[f"at least {self.floor:g}"] = found - self.floor
        if self.ceiling is not None:
            limits[f"at most {self.ceiling:g}"] = self.ceiling - found
        return CheckResult(
            self.task,
            f"{self.system} {self.metric}",
            ", ".join(limits),
            found,
            moved,
            status == self.status and all(room >= -_ROUNDING for room in limits.values()),
            "" if status == self.status else _STATUSES.get(status, status),
        )


class Ordering(_Strict):
    task: str
    better: str
    worse: str
    metric: str = "bleu"
    margin: float = 0.0

    def check(self, run: RunScores) -> CheckResult:
        names = (self.better, self.worse)
        better, worse = (run.score(self.task, name, self.metric) for name in names)
        lead = run.direction(self.metric) * (better - worse)
        statuses = {run.status(self.task, name) for name in names}
        return CheckResult(
            self.task,
            f"{self.better} over {self.worse}, {self.metric}",
            f"above {self.margin:.2f}",
            lead,
            math.nan,
            lead > self.margin,
            ", ".join(
                _STATUSES.get(name, name) for name in sorted(statuses & {"failed", "missing"})
            ),
        )


class Expectations(_Strict):
    format_version: int = FORMAT_VERSION
    scores: list[Score] = []
    orderings: list[Ordering] = []

    @classmethod
    def read(cls, path: Path) -> "Expectations":
        if not path.exists():
            raise InputError(f"{path} does not exist. Write it from a good run with --update.")
        try:
            content = json.loads("\n".join(read_lines(path)))
            if isinstance(content, dict):
                readable_version(
                    path, content.get("format_version", FORMAT_VERSION), FORMAT_VERSION
                )
            read = cls.model_validate(content)
        except ValidationError as error:
            problems = "; ".join(
                f"{'.'.join(map(str, fault['loc'])) or 'the whole file'}: {fault['msg']}"
                for fault in error.errors()[:3]
            )
            raise InputError(f"{path} does not hold expectations. {problems}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not JSON: {error}.") from None
        if not (read.scores or read.orderings):
            raise InputError(f"{path} expects nothing. Delete it, and write it with --update.")
        return read

    def write(self, path: Path) -> None:
        write_file(path, json_text(self.model_dump(exclude_none=True), indent=2))
        print(f"Wrote {path}", file=sys.stderr)

    def check(self, run: RunScores) -> pd.DataFrame:
        """Return an outcome for each expectation, and for each system that has none."""
        outcomes = [score.check(run) for score in self.scores]
        outcomes += [ordering.check(run) for ordering in self.orderings]
        covered = self._covered()
        for (task, name), system in run.systems.items():
            if (task, name) not in covered:
                failed = system.status != "ok"
                remark = (
                    _STATUSES.get(system.status, system.status) if failed else "not in the file"
                )
                found = system.mean("bleu")
                outcomes.append(
                    CheckResult(task, f"{name} bleu", "", found, math.nan, not failed, remark)
                )
        return pd.DataFrame(outcomes)

    def updated(self, run: RunScores, asked: float | None) -> "Expectations":
        """Return these with the run's scores. Floors, orderings and other systems' entries stay."""
        tolerance = TOLERANCE if asked is None else asked
        known = {(entry.task, entry.system) for entry in self.scores}
        new = [(task, name) for task, name in run.systems if (task, name) not in known]
        blank = [
            Score(task=task, system=name, expected=0, tolerance=tolerance) for task, name in new
        ]
        scores = []
        for entry in (*self.scores, *blank):
            found = run.score(entry.task, entry.system, entry.metric)
            changes: dict[str, Any] = {"status": run.status(entry.task, entry.system)}
            if entry.tolerance is not None:
                changes["tolerance"] = within = entry.tolerance if asked is None else asked
                # Rounding alone must not break a tolerance of nothing.
                changes["expected"] = round(found, 2) if within >= 0.1 else found
            scores.append(entry if math.isnan(found) else entry.model_copy(update=changes))

        orderings, covered = list(self.orderings), self._covered()
        for task, name in new:
            system = run.systems[task, name]
            baseline = run.tasks[task].baselines.get(name)
            if baseline is None or (task, name) in covered:
                continue
            if (gain := system.mean("bleu") - baseline.mean("bleu")) > max(2 * tolerance, 0.1):
                margin = round(gain / 2, 2)
                orderings.append(
                    Ordering(task=task, better=name, worse=baseline.name, margin=margin)
                )
        return Expectations(scores=scores, orderings=orderings)

    def _covered(self) -> set[tuple[str, str]]:
        ordered = {
            (entry.task, name) for entry in self.orderings for name in (entry.better, entry.worse)
        }
        return ordered | {(entry.task, entry.system) for entry in self.scores}
