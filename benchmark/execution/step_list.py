"""A run's steps, as listed in its folder, and how far each has come."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from damt_bench.base.errors import InputError
from damt_bench.base.files import write_file
from damt_bench.base.format_versions import readable_version
from damt_bench.execution.claims import Claim, Needs
from damt_bench.execution.progress import clock
from damt_bench.execution.step_store import StepStore

State = Literal["done", "running", "waiting", "failed"]
FORMAT_VERSION = 1
_FILE = "plan.json"


class ListedStep(BaseModel):
    key: str
    label: str
    seed: int | None
    task: str = ""
    parents: list[str] = []
    done: bool = False
    """Whether it was done when the list was written. This stays true if the cache is pruned."""
    problem: str = ""


class StepList(BaseModel):
    format_version: int = FORMAT_VERSION
    cache: Path
    claim: str = ""
    steps: list[ListedStep]

    def write(self, run: Path) -> None:
        write_file(run / _FILE, self.model_dump_json())

    @classmethod
    def read(cls, run: Path) -> "StepList":
        try:
            stored = dict(json.loads((run / _FILE).read_bytes()))
            readable_version(run / _FILE, stored.get("format_version"), FORMAT_VERSION)
            return cls.model_validate(stored)
        except (FileNotFoundError, NotADirectoryError):
            cause = f"it has no {_FILE}" if run.exists() else "it does not exist"
            raise InputError(
                f"{run} is not a run folder: {cause}. Name a folder that `damt-bench run` wrote."
            ) from None
        except (ValueError, TypeError):
            raise InputError(f"{run / _FILE} is damaged. Repeat the run to renew it.") from None

    def is_live(self) -> bool:
        return Claim(self.cache, self.claim, Needs()).is_live()


@dataclass(frozen=True)
class StepStatus:
    step: ListedStep
    state: State
    detail: str
    log: Path | None


def statuses(listed: StepList) -> Iterator[StepStatus]:
    store, blocked_by = StepStore(listed.cache), dict[str, str]()
    for step in listed.steps:
        state, detail = _state(step, store)
        failed = [blocked_by[key] for key in step.parents if key in blocked_by]
        if state == "failed":
            blocked_by[step.key] = step.label
        elif state == "waiting" and failed:
            blocked_by[step.key], detail = failed[0], f"for {failed[0]!r}, which failed"
        log = store.log_path(step.key)
        yield StepStatus(step, state, detail, log if log.exists() else None)


def _state(step: ListedStep, store: StepStore) -> tuple[State, str]:
    if running := store.under_way(step.key):
        progress = f"{running.done}/{running.total}, " if running.total else ""
        return "running", progress + running.builder
    activity, record = store.activity(step.key), store.record(step.key)
    if problem := activity.problem or ("" if record else step.problem):
        return ("done", "") if step.done else ("failed", problem)
    if record or step.done:
        return "done", clock(record.timing.seconds) if record and record.timing else ""
    return "waiting", f"stopped at {activity.done}/{activity.total}" if activity.total else ""
