"""Reading a run folder, which holds everything that a report needs."""

import functools
from pathlib import Path
from typing import Any, Self

import pandas as pd

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.results.ledger import Ledger
from damt_bench.results.manifest import (
    Manifest,
    Origin,
    TaskDetails,
    TaskEntry,
    read_model,
)
from damt_bench.results.record import SPLITS, Split
from damt_bench.results.result_rows import ResultRow, read_rows, to_frame
from damt_bench.results.run_files import (
    TaskName,
    damaged,
    read_json,
    read_text,
    system_name,
)
from damt_bench.results.task_scoring import TaskScoring


class RunFolder:
    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest
        self.ledger = Ledger(path)

    @classmethod
    def open(cls, path: Path | str) -> Self:
        path = Path(path)
        if not (path / "manifest.json").is_file():
            cause = "it has no manifest.json" if path.exists() else "it does not exist"
            raise InputError(
                f"{path} is not a run folder: {cause}. Name a folder that `damt-bench run` wrote."
            )
        return cls(path, read_model(path / "manifest.json", Manifest))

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

    def results(self) -> pd.DataFrame:
        return to_frame(self.rows())

    def rows(self) -> list[ResultRow]:
        return read_rows(self.path / "results.csv")

    def task(self, name: TaskName) -> TaskEntry:
        for entry in self.manifest.tasks:
            if entry.name == name:
                return entry
        raise unknown_name("task", str(name), [str(entry.name) for entry in self.manifest.tasks])

    def task_details(self, task: TaskName) -> TaskDetails:
        return read_model(self._details(task) / "task.json", TaskDetails)

    def notes(self, row: ResultRow) -> dict[str, Any]:
        path = self._details(row.task) / f"{row.name}.json"
        return read_json(path) if path.exists() else {}

    def origin(self, row: ResultRow) -> Origin | None:
        path = self._details(row.task) / f"{row.name}.origin.json"
        return read_model(path, Origin) if path.exists() else None

    def text_path(self, task: TaskName, split: Split, name: str) -> Path:
        """`name` is `source`, `reference`, or the name of a row."""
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
        folder = self._details(task) / "statistics"
        entry = self.task(task)
        glossary = self.task_details(task).glossary if "glossary-source" in entry.data else []
        return TaskScoring(entry, folder, functools.partial(self.lines, task), glossary)

    def _details(self, task: TaskName) -> Path:
        return task.folder(self.path / "details")
