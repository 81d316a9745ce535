"""Stored scores and orderings that later runs are checked against."""

import json
import math
import sys
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, ValidationError

from damt_bench.analysis.task_results import baseline_of, gather
from damt_bench.datasets.errors import InputError
from damt_bench.datasets.files import write_file
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.results.run_files import json_text
from damt_bench.results.run_folder import RunFolder

FORMAT_VERSION = 1
TOLERANCE = 1.0
_ROUNDING = 1e-9

Column = Literal["bleu", "chrf2", "chrf1", "ter", "dev_bleu", "out_bleu"]


class CheckResult(NamedTuple):
    task: str
    check: str
    expected: str
    found: float
    moved: float
    holds: bool
    remark: str = ""


class RunScores:
    """Each system's mean over its seeds in `results.csv`."""

    def __init__(self, folder: RunFolder) -> None:
        self.systems = {(str(it.first.task), it.name): it for it in gather(folder.rows())}
        if not self.systems:
            raise InputError(f"{folder.path} holds no results yet, so there is nothing to check.")
        self.failed = [name for (_, name), it in self.systems.items() if it.status == "failed"]

    def status(self, task: str, system: str) -> str:
        return self.systems[task, system].status if (task, system) in self.systems else "missing"

    def score(self, task: str, system: str, metric: Column) -> float:
        found = self.systems.get((task, system))
        return found.mean(metric) if found else math.nan


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True)


class Score(_Strict):
    task: str
    system: str
    metric: Column = "bleu"
    expected: float
    tolerance: NonNegativeFloat
    status: Literal["ok", "collapsed"] = "ok"

    def check(self, run: RunScores) -> CheckResult:
        found = run.score(self.task, self.system, self.metric)
        status, moved = run.status(self.task, self.system), found - self.expected
        return CheckResult(
            self.task,
            f"{self.system} {self.metric}",
            f"{self.expected:.2f} ± {self.tolerance:.2f}",
            found,
            moved,
            status == self.status and abs(moved) <= self.tolerance + _ROUNDING,
            "" if status == self.status else status.replace("ok", "not collapsed"),
        )


class Ordering(_Strict):
    task: str
    better: str
    worse: str
    metric: Column = "bleu"
    margin: float = 0.0

    def check(self, run: RunScores) -> CheckResult:
        names = (self.better, self.worse)
        better, worse = (run.score(self.task, name, self.metric) for name in names)
        lead = (-1 if self.metric == "ter" else 1) * (better - worse)
        statuses = {run.status(self.task, name) for name in names}
        return CheckResult(
            self.task,
            f"{self.better} over {self.worse}, {self.metric}",
            f"above {self.margin:.2f}",
            lead,
            math.nan,
            lead > self.margin,
            ", ".join(sorted(statuses & {"failed", "missing"})),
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
            version = content.get("format_version") if isinstance(content, dict) else None
            if isinstance(version, int) and version > FORMAT_VERSION:
                raise InputError(f"{path} has format version {version}. Upgrade damt-bench.")
            read = cls.model_validate(content)
        except ValidationError as error:
            problems = "; ".join(
                f"{'.'.join(map(str, it['loc'])) or 'the whole file'}: {it['msg']}"
                for it in error.errors()[:3]
            )
            raise InputError(f"{path} does not hold expectations. {problems}.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not JSON: {error}.") from None
        if not (read.scores or read.orderings):
            raise InputError(f"{path} expects nothing. Delete it, and write it with --update.")
        return read

    def write(self, path: Path) -> None:
        write_file(path, json_text(self.model_dump(), indent=2))
        print(f"Wrote {path}", file=sys.stderr)

    def check(self, run: RunScores) -> pd.DataFrame:
        """An outcome for each expectation, and for each system that has none."""
        outcomes = [score.check(run) for score in self.scores]
        outcomes += [ordering.check(run) for ordering in self.orderings]
        covered = self._covered()
        for (task, name), system in run.systems.items():
            if (task, name) not in covered:
                failed = system.status == "failed"
                remark = "failed" if failed else "not in the file"
                found = system.mean("bleu")
                outcomes.append(
                    CheckResult(task, f"{name} bleu", "", found, math.nan, not failed, remark)
                )
        return pd.DataFrame(outcomes)

    def updated(self, run: RunScores, tolerance: float) -> "Expectations":
        """With the run's scores. Tolerances, orderings and entries for other systems are kept."""
        known = {(it.task, it.system) for it in self.scores}
        new = [(task, name) for task, name in run.systems if (task, name) not in known]
        blank = [
            Score(task=task, system=name, expected=0, tolerance=tolerance) for task, name in new
        ]
        scores = []
        for entry in (*self.scores, *blank):
            found = run.score(entry.task, entry.system, entry.metric)
            # Rounding alone must not break a tolerance of nothing.
            expected = round(found, 2) if entry.tolerance >= 0.01 else found
            changes = {"expected": expected, "status": run.status(entry.task, entry.system)}
            scores.append(entry if math.isnan(found) else entry.model_copy(update=changes))

        orderings, covered = list(self.orderings), self._covered()
        for task, name in new:
            system = run.systems[task, name]
            baseline = baseline_of(system, list(run.systems.values()))
            if baseline is None or (task, name) in covered:
                continue
            if (gain := system.mean("bleu") - baseline.mean("bleu")) > max(2 * tolerance, 0.1):
                margin = round(gain / 2, 2)
                orderings.append(
                    Ordering(task=task, better=name, worse=baseline.name, margin=margin)
                )
        return Expectations(scores=scores, orderings=orderings)

    def _covered(self) -> set[tuple[str, str]]:
        ordered = {(it.task, name) for it in self.orderings for name in (it.better, it.worse)}
        return ordered | {(it.task, it.system) for it in self.scores}
