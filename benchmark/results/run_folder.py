"""Reading a run folder, which holds everything that a report needs."""

import functools
from pathlib import Path
from typing import Any, Self

import pandas as pd

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.results.ledger import Ledger
from damt_bench.results.manifest import (
    LineFlags,
    Manifest,
    Origin,
    TaskDetails,
    TaskEntry,
    read_model,
)
from damt_bench.results.migrations import row_in_format_3
from damt_bench.results.record import SPLITS, Split
from damt_bench.results.result_rows import ResultRow, read_rows, to_frame
from damt_bench.results.run_files import (
    MANIFEST_FILE,
    OTHER_DOMAINS_FILE,
    RESULTS_FILE,
    TaskName,
    damaged,
    read_json,
    read_text,
    system_name,
)
from damt_bench.results.task_scoring import TaskScoring

ROW_DETAILS = {"notes": ".json", "origin": ".origin.json", "flags": ".flags.json"}
"""The ending of each file that a row has among the details."""


class RunFolder:
    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest
        self.ledger = Ledger(path)

    @classmethod
    def open(cls, path: Path | str) -> Self:
        path = Path(path)
        if not (path / MANIFEST_FILE).is_file():
            cause = "it has no manifest.json" if path.exists() else "it does not exist"
            raise InputError(
                f"{path} is not a run folder: {cause}. Name a folder that `damt-bench run` wrote."
            )
        return cls(path, read_model(path / MANIFEST_FILE, Manifest))

    def system_path(
        self,
        pair: str,
        out_domain: str,
        in_domain: str,
        label: str,
        seed: int,
        size: int | None = None,
    ) -> Path:
        task = TaskName(pair, out_domain, in_domain)
        return task.folder(self.path / "systems") / system_name(label, seed, size)

    def model_path(self, row: ResultRow) -> Path:
        return row.task.training.folder(self.path / "systems") / row.name

    def results(self) -> pd.DataFrame:
        return to_frame(self.rows())

    def rows(self) -> list[ResultRow]:
        """Return the rows of `results.csv`."""
        return read_rows(self.path / RESULTS_FILE, self._migrated)

    def other_rows(self) -> list[ResultRow]:
        """Return the rows on further test domains, and those with a wrong domain label or none."""
        path = self.path / OTHER_DOMAINS_FILE
        return read_rows(path, self._migrated) if path.exists() else []

    def all_rows(self) -> list[ResultRow]:
        return [*self.rows(), *self.other_rows()]

    def task(self, name: TaskName) -> TaskEntry:
        for entry in self.manifest.tasks:
            if entry.name == name:
                return entry
        raise unknown_name("task", str(name), [str(entry.name) for entry in self.manifest.tasks])

    def task_details(self, task: TaskName) -> TaskDetails:
        return read_model(self.details_folder(task) / "task.json", TaskDetails)

    def notes(self, row: ResultRow) -> dict[str, Any]:
        path = self.details_path(row, "notes")
        return read_json(path) if path.exists() else {}

    def origin(self, row: ResultRow) -> Origin | None:
        path = self.details_path(row, "origin")
        return read_model(path, Origin) if path.exists() else None

    def flags(self, row: ResultRow) -> dict[str, list[int]]:
        """Return, for each flag, the test lines that have it, counted from 0."""
        path = self.details_path(row, "flags")
        return read_model(path, LineFlags).test if path.exists() else {}

    def text_path(self, task: TaskName, split: Split, name: str) -> Path:
        """Return the file of `source`, `reference`, or the row of this name."""
        return task.folder(self.path / "outputs", split) / f"{name}.txt"

    def line_count(self, task: TaskName, split: Split) -> int:
        return self.task(task).data[f"{SPLITS[split]}-source"].lines

    def lines(self, task: TaskName, split: Split, name: str) -> list[str]:
        path, wanted = self.text_path(task, split, name), self.line_count(task, split)
        *lines, _ = read_text(path).split("\n")
        if len(lines) != wanted:
            raise damaged(path, f"it has {len(lines)} lines instead of {wanted}")
        return lines

    def scoring(self, task: TaskName) -> TaskScoring:
        folder = self.details_folder(task) / "statistics"
        entry = self.task(task)
        glossary = self.task_details(task).glossary if "glossary-source" in entry.data else []
        return TaskScoring(entry, folder, functools.partial(self.lines, task), glossary)

    def details_folder(self, task: TaskName) -> Path:
        return task.folder(self.path / "details")

    def details_path(self, row: ResultRow, kind: str) -> Path:
        return self.details_folder(row.task) / f"{row.name}{ROW_DETAILS[kind]}"

    def _migrated(self, row: ResultRow) -> ResultRow:
        task = next((entry for entry in self.manifest.tasks if entry.name == row.task), None)
        return row_in_format_3(row, task, self.notes(row))
