"""The run folder: everything that a report needs, and nothing lost by adding to it."""

import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from damt_bench.datasets.errors import InputError, unknown_name
from damt_bench.datasets.task import TaskData
from damt_bench.results.files import (
    CURVE_FILES,
    OVERVIEW_FILE,
    REPORT_FILES,
    TaskName,
    damaged,
    holds,
    joined,
    read_json,
    read_text,
    system_name,
    write_file,
    write_json,
)
from damt_bench.results.manifest import (
    Manifest,
    TaskDetails,
    TaskEntry,
    as_json,
    differences,
    held_out,
    read_model,
)
from damt_bench.results.record import Split, SystemRecord
from damt_bench.results.rows import Row, read_rows, to_frame, write_rows
from damt_bench.statistics.metrics import METRICS, corpus_score
from damt_bench.statistics.store import Statistics, sentence_statistics

SPLITS: dict[Split, str] = {"test": "in-test", "dev": "in-dev", "out-test": "out-test"}
"""Each split's name among the manifest's data."""
_CURE = "Choose another folder with --out, or replace it with --overwrite."


class RunFolder:
    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path = path
        self.manifest = manifest

    @classmethod
    def start(
        cls,
        path: Path,
        settings: Mapping[str, Any],
        terms: Mapping[str, Any],
        environment: Mapping[str, Any],
        overwrite: bool = False,
    ) -> "RunFolder":
        """Begin a run, or join the one in the folder if its systems had the same `terms`."""
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. Choose a folder with --out.")
        if not overwrite and any(path.glob("[!.]*")) and not (path / "manifest.json").exists():
            raise InputError(
                f"{path} is not empty, and is not a run folder. Choose another folder with "
                "--out, or pass --overwrite to write among its files."
            )
        new = Manifest(
            terms=as_json(terms), settings=as_json(settings), environment=as_json(environment)
        )
        folder = cls(path, new)
        path.mkdir(parents=True, exist_ok=True)
        with folder._lock():
            if (path / "manifest.json").exists():
                if overwrite:
                    folder._clear()
                else:
                    folder._join(cls.open(path).manifest)
            elif overwrite:
                (path / "results.csv").unlink(missing_ok=True)
            folder._write_manifest()
            if not (path / "results.csv").exists():
                write_rows(path / "results.csv", [])
        return folder

    @classmethod
    def open(cls, path: Path | str) -> "RunFolder":
        path = Path(path)
        if not (path / "manifest.json").is_file():
            cause = "it has no manifest.json" if path.exists() else "it does not exist"
            raise InputError(
                f"{path} is not a run folder: {cause}. Name a folder that `damt-bench run` wrote."
            )
        return cls(path, read_model(path / "manifest.json", Manifest))

    def add_task(self, task: TaskData) -> None:
        entry = TaskEntry.of(task)
        with self._lock():
            self._refresh()
            old = next((known for known in self.manifest.tasks if known.name == entry.name), None)
            changed = [
                name for name in entry.data if old and old.data.get(name) != entry.data[name]
            ]
            if changed and any(row.task == entry.name for row in self.rows()):
                raise InputError(
                    f"{self.path} holds results for {entry.name} from other data "
                    f"({', '.join(changed)}). {_CURE}"
                )
            for split, part in held_out(task).items():
                sides = {"source": part.pairs.source, "reference": part.pairs.target}
                for side, text in sides.items():
                    path, content = self.text_path(entry.name, split, side), joined(text)
                    if not holds(path, content):
                        write_file(path, content)
            details = self._details(entry.name) / "task.json"
            if changed or old is None or not details.exists():
                write_json(details, TaskDetails.of(task).model_dump())
                others = [known for known in self.manifest.tasks if known is not old]
                self.manifest.tasks = [*others, entry]
                self._write_manifest()

    def check_system(self, record: SystemRecord) -> None:
        """Refuse a label that this folder already uses for something else."""
        new = Row.unscored(record)
        for old in self.rows():
            if old.task != new.task or old.label.casefold() != new.label.casefold():
                continue
            if old.label != new.label:
                raise InputError(
                    f"{self.path} holds {old.label!r}, whose files would clash with those of "
                    f"{new.label!r} where letter case is ignored. Choose another label."
                )
            if old.status == "failed":
                continue
            there, here = (
                {"method": row.method, "options": json.loads(row.options)} for row in (old, new)
            )
            if changes := "; ".join(differences(there, here)):
                raise InputError(
                    f"{self.path} holds another {old.label!r} for {old.task}: {changes}. {_CURE}"
                )

    def add_system(self, record: SystemRecord) -> None:
        row = Row.unscored(record)
        outputs = self._checked_outputs(record, row)
        with self._lock():
            self._refresh()
            rows = self.rows()
            old = next((it for it in rows if (it.task, it.name) == (row.task, row.name)), None)
            if old and row.key and old.key == row.key and self._is_current(old, row, outputs):
                return
            self.check_system(record)
            row = row.model_copy(update=self._scores(row.task, outputs))
            if old:
                # A run killed from here on leaves no row that its files would contradict.
                write_rows(self.path / "results.csv", [it for it in rows if it is not old])
                was = "had failed" if old.status == "failed" else f"had {old.bleu:.2f} BLEU"
                print(
                    f"Replacing {row.label}, seed {row.seed}, on {row.task}, which {was}.",
                    file=sys.stderr,
                )
            for split in SPLITS:
                path = self.text_path(row.task, split, row.name)
                if split in outputs:
                    write_file(path, joined(outputs[split]))
                else:
                    path.unlink(missing_ok=True)
            write_json(self._details(row.task) / f"{row.name}.json", as_json(record.notes))
            rows = [row if it is old else it for it in rows] if old else [*rows, row]
            write_rows(self.path / "results.csv", rows)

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

    def rows(self) -> list[Row]:
        return read_rows(self.path / "results.csv")

    def task(self, name: TaskName) -> TaskEntry:
        for entry in self.manifest.tasks:
            if entry.name == name:
                return entry
        raise unknown_name("task", str(name), [str(entry.name) for entry in self.manifest.tasks])

    def task_details(self, task: TaskName) -> TaskDetails:
        return read_model(self._details(task) / "task.json", TaskDetails)

    def notes(self, row: Row) -> dict[str, Any]:
        path = self._details(row.task) / f"{row.name}.json"
        return read_json(path) if path.exists() else {}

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

    def statistics(
        self, task: TaskName, split: Split, outputs: Sequence[Sequence[str]]
    ) -> list[Statistics]:
        """All four metrics on the test set, and BLEU alone elsewhere."""
        return sentence_statistics(
            outputs,
            [self.lines(task, split, "reference")],
            self._details(task) / "statistics",
            METRICS if split == "test" else ("bleu",),
            self.task(task).tokenize,
        )

    def _details(self, task: TaskName) -> Path:
        return task.folder(self.path / "details")

    def _lock(self) -> FileLock:
        return FileLock(self.path / ".lock")

    def _write_manifest(self) -> None:
        write_json(self.path / "manifest.json", self.manifest.model_dump(), indent=2)

    def _refresh(self) -> None:
        stored = self.open(self.path).manifest
        if stored.terms != self.manifest.terms:
            raise InputError(f"Another command began a run under other terms in {self.path}.")
        self.manifest = stored

    def _join(self, old: Manifest) -> None:
        new = self.manifest
        if changes := "; ".join(differences(old.terms, new.terms)):
            if old.tasks and any(row.status != "failed" for row in self.rows()):
                raise InputError(f"{self.path} holds results under other terms: {changes}. {_CURE}")
            self._clear()
            return
        before, now = (it.model_dump(include={"settings", "environment"}) for it in (old, new))
        new.earlier = [it for it in (*old.earlier, before) if it != now]
        new.tasks = old.tasks

    def _clear(self) -> None:
        """Remove what a run wrote, and leave any other file alone."""
        try:
            tasks = self.open(self.path).manifest.tasks
        except InputError:
            tasks = []
        (self.path / "results.csv").unlink(missing_ok=True)
        for entry in tasks:
            for part in ("outputs", "details", "systems", "figures"):
                if (folder := entry.name.folder(self.path / part)).is_dir():
                    shutil.rmtree(folder)
        for name in (*REPORT_FILES.values(), OVERVIEW_FILE, *CURVE_FILES):
            (self.path / name).unlink(missing_ok=True)

    def _checked_outputs(self, record: SystemRecord, row: Row) -> dict[Split, list[str]]:
        if record.status == "failed":
            return {}
        outputs = {}
        for split in SPLITS:
            if split != "test" and split not in record.outputs:
                continue
            lines, wanted = record.outputs.get(split, ()), self.line_count(row.task, split)
            if len(lines) != wanted:
                raise ValueError(f"{row.label} gave {len(lines)} lines for {wanted} {split} lines")
            if lines:
                # Either would be a further line to other tools, and both are spaces to the metrics.
                outputs[split] = [line.replace("\n", " ").replace("\r", " ") for line in lines]
        return outputs

    def _is_current(self, old: Row, new: Row, outputs: Mapping[Split, Sequence[str]]) -> bool:
        if new.status == "failed":
            return old.status != "failed" or old.problem == new.problem
        return old.status == new.status and all(
            holds(self.text_path(new.task, split, new.name), joined(lines))
            for split, lines in outputs.items()
        )

    def _scores(self, task: TaskName, outputs: Mapping[Split, Sequence[str]]) -> dict[str, float]:
        prefixes = {"test": "", "dev": "dev_", "out-test": "out_"}
        return {
            prefixes[split] + metric: corpus_score(metric, statistics)
            for split, lines in outputs.items()
            for metric, statistics in self.statistics(task, split, [lines])[0].items()
        }
