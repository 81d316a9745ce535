"""The store of finished steps, shared by all runs that use one cache.

`steps/KEY` holds a step's value, log and record, and appears whole or not at all.
`work/KEY` holds what an unfinished step has so far. Whoever builds a step holds `locks/KEY`.
"""

import contextlib
import os
import shutil
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from damt_bench.base.cost import Cost
from damt_bench.base.files import file_digest, write_file
from damt_bench.base.stored_values import load_value
from damt_bench.execution.locks import is_held


class Timing(BaseModel):
    """How long the attempt that finished a step took, by the wall clock."""

    seconds: float
    done: int = 0
    """The units of progress that it made: for a training, updates."""
    seconds_each: float | None = None
    updates_by_epochs: int | None = None


class Note(BaseModel):
    """A value that a step recorded for the report."""

    name: str
    value: Any
    step: str
    """The key of the step that wrote it."""
    label: str


class StepRecord(BaseModel):
    """What is known of a finished step. It covers its ancestors, which may be pruned."""

    format_version: Literal[3] = 3
    label: str
    size: int
    """The size of the value, in bytes."""
    files: dict[str, str]
    """The SHA-256 of each file of the value."""
    costs: dict[str, Cost]
    all_notes: list[Note]
    """Its ancestors' notes and then its own."""
    flags: dict[str, list[int]] = {}
    """For each flag, the lines of its own output that have it, counted from 0."""
    warnings: list[str]
    timing: Timing | None = None
    environments: list[dict[str, Any]] = []
    """The distinct versions and hardware that it and its ancestors were built with."""

    @property
    def notes(self) -> dict[str, Any]:
        """The notes by name. Of several values under one name, earlier ones name their step."""
        notes = {note.name: note.value for note in self.all_notes}
        for note in self.all_notes:
            name, number = note.name, 0
            while name in notes and notes[name] != note.value:
                number += 1
                name = f"{note.name} ({note.label}{f', {number}' if number > 1 else ''})"
            notes[name] = note.value
        return notes


class Activity(BaseModel):
    """What an unfinished step last said of itself."""

    builder: str = ""
    done: int = 0
    total: int = 0
    problem: str = ""


class StepStore:
    def __init__(self, cache: Path) -> None:
        self.cache = cache

    def folder(self, key: str) -> Path:
        return self.cache / "steps" / key

    def value_folder(self, key: str) -> Path:
        return self.folder(key) / "value"

    def work_folder(self, key: str) -> Path:
        return self.cache / "work" / key

    def lock_path(self, key: str) -> Path:
        return self.cache / "locks" / key

    def log_path(self, key: str) -> Path:
        return (self.folder(key) if self.record(key) else self.work_folder(key)) / "log.txt"

    def refresh(self) -> None:
        """Opening a folder makes an NFS client notice what other machines have put there."""
        with contextlib.suppress(FileNotFoundError):
            os.scandir(self.cache / "steps").close()

    def record(self, key: str) -> StepRecord | None:
        try:
            return StepRecord.model_validate_json((self.folder(key) / "step.json").read_bytes())
        except (OSError, ValidationError):
            return None

    def is_intact(self, key: str) -> bool:
        """Return whether the step is there, with every file as it was written."""
        record, folder = self.record(key), self.value_folder(key)
        try:
            return record is not None and all(
                file_digest(folder / name) == digest for name, digest in record.files.items()
            )
        except OSError:
            return False

    def load(self, key: str) -> Any:
        return load_value(self.value_folder(key))

    def mark_used(self, key: str) -> None:
        with contextlib.suppress(OSError):  # It is not stored, or is another user's.
            os.utime(self.folder(key))

    def commit(self, key: str, staged: Path, record: StepRecord) -> None:
        """Move a staged folder into place. The caller holds the lock."""
        (staged / "step.json").write_text(record.model_dump_json(), "utf-8")
        self.folder(key).parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(self.folder(key), ignore_errors=True)
        staged.rename(self.folder(key))
        shutil.rmtree(self.work_folder(key), ignore_errors=True)

    def report(self, key: str, activity: Activity) -> None:
        """This is only for display, so a failure to write it stops nothing."""
        with contextlib.suppress(OSError):
            write_file(self.work_folder(key) / "activity.json", activity.model_dump_json())

    def activity(self, key: str) -> Activity:
        try:
            path = self.work_folder(key) / "activity.json"
            return Activity.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            return Activity()

    def under_way(self, key: str) -> Activity | None:
        """Return the step's activity, if a live process is building it."""
        if not is_held(self.lock_path(key)):
            return None
        activity = self.activity(key)
        return activity if activity.builder else None
