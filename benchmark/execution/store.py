"""The store of finished steps, shared by all runs that use one cache.

`steps/KEY` holds a step's value, log and record, and appears whole or not at all.
`work/KEY` holds what an unfinished step has so far. Whoever builds a step holds `locks/KEY`.
"""

import os
import shutil
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from damt_bench.methods.engines.storage import file_digest, load_value

State = Literal["waiting", "running", "done", "failed"]


class Cost(BaseModel):
    seconds: float
    updates: int


class StepRecord(BaseModel):
    """What is known of a finished step. It covers its ancestors, which may be pruned."""

    format_version: Literal[1] = 1
    label: str
    files: dict[str, str]
    """The SHA-256 of each file of the value."""
    costs: dict[str, Cost]
    notes: dict[str, Any]
    warnings: list[str]


class Activity(BaseModel):
    """What an unfinished step last said of itself."""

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

    def log_path(self, key: str) -> Path:
        return (self.folder(key) if self.record(key) else self.work_folder(key)) / "log.txt"

    def lock(self, key: str) -> FileLock:
        """The system releases it when its holder dies."""
        (self.cache / "locks").mkdir(parents=True, exist_ok=True)
        return FileLock(self.cache / "locks" / key)

    def record(self, key: str) -> StepRecord | None:
        try:
            return StepRecord.model_validate_json((self.folder(key) / "step.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def is_intact(self, key: str) -> bool:
        """Whether the step is there, with every file as it was written."""
        record, folder = self.record(key), self.value_folder(key)
        return record is not None and all(
            (folder / name).is_file() and file_digest(folder / name) == digest
            for name, digest in record.files.items()
        )

    def load(self, key: str) -> Any:
        return load_value(self.value_folder(key))

    def mark_used(self, key: str) -> None:
        os.utime(self.folder(key))

    def commit(self, key: str, staged: Path, record: StepRecord) -> None:
        """Move a staged folder into place. The caller holds the lock."""
        (staged / "step.json").write_text(record.model_dump_json(), "utf-8")
        self.folder(key).parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(self.folder(key), ignore_errors=True)
        staged.rename(self.folder(key))
        shutil.rmtree(self.work_folder(key), ignore_errors=True)

    def report(self, key: str, activity: Activity) -> None:
        partial = self.work_folder(key) / "activity.partial"
        partial.write_text(activity.model_dump_json(), "utf-8")
        partial.replace(partial.with_suffix(".json"))

    def activity(self, key: str) -> Activity:
        try:
            path = self.work_folder(key) / "activity.json"
            return Activity.model_validate_json(path.read_bytes())
        except (OSError, ValidationError):
            return Activity()

    def state(self, key: str) -> State:
        if self.record(key):
            return "done"
        try:
            with self.lock(key).acquire(timeout=0):
                return "failed" if self.activity(key).problem else "waiting"
        except Timeout:
            return "running"
