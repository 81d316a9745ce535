"""One run's use of external systems, which lasts across interruptions.

An external system that states no version can change unseen. So its steps have the attempt's name
in their keys, and its answers are kept only until the run has finished.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from damt_bench.base.files import write_file
from damt_bench.execution.step_store import Activity, StepStore

# It is in the run folder, since a CI job may restore the cache of an earlier job that was killed.
_FILE = ".unfinished.json"


class _Unfinished(BaseModel):
    format_version: Literal[1] = 1
    attempt: str = Field(pattern="^[0-9a-f]{32}$")


@dataclass
class Attempt:
    finished: bool = False


def unfinished_attempt(run: Path) -> str | None:
    """Return the name of the attempt that a run into this folder would resume."""
    try:
        return _Unfinished.model_validate_json((run / _FILE).read_bytes()).attempt
    except (OSError, ValidationError):
        return None


@contextmanager
def attempting(run: Path, name: str, cache: Path) -> Iterator[Attempt]:
    """Let a later run into the folder resume this attempt, unless it is marked as finished."""
    store, attempt = StepStore(cache), Attempt()
    write_file(run / _FILE, _Unfinished(attempt=name).model_dump_json())
    store.report(name, Activity())  # Pruning knows a work folder by this file.
    yield attempt
    if attempt.finished:
        (run / _FILE).unlink(missing_ok=True)
        shutil.rmtree(store.work_folder(name), ignore_errors=True)
