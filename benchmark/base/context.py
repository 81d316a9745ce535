"""The context of a running step: its seed and folder, and where it reports what it did."""

import functools
import logging
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _clocks() -> tuple[float, float]:
    return time.monotonic(), time.process_time()


class StepError(Exception):
    """The error of a step that cannot give a result, for a reason that its message states."""


class DivergedError(StepError):
    """The step's numbers stopped being finite, as they would at every further attempt."""


class Stopped(BaseException):
    """Raised by a step that was asked to stop and has saved its work."""


@dataclass
class StepContext:
    """The seed, scratch folder and reporting channels of one step."""

    folder: Path
    """Scratch space. It outlives a killed attempt, so checkpoints go here."""
    seed: int = 0
    threads: int = field(default_factory=available_cores)
    progress: Callable[[int, int], None] = lambda done, total: None
    notes: dict[str, Any] = field(default_factory=dict)
    """JSON for the report of every system that descends from this step."""
    warnings: list[str] = field(default_factory=list)
    flags: dict[str, list[int]] = field(default_factory=dict)
    """For a step that translates a text, the lines that have each `Flag`, counted from 0."""
    follows: str | None = None
    """The key of the one parent whose notes carry over, when the step chose among them."""
    updates: int = 0
    updates_by_epochs: int | None = None
    """What a training's epochs would take with no cap, from which like steps are foreseen."""
    tokens: int = 0
    """Trained on, written, or paid for at a service."""
    stop_requested: threading.Event = field(default_factory=threading.Event)
    saves_on_stop: bool = False
    """Set while the step watches `stop_requested`; otherwise it is ended at once."""
    device: str = "cpu"
    """What its work ran on."""
    cache: Path | None = None
    """That of its run, which a worker's own environment may not name."""
    cpu_only: bool = False
    """Whether the run keeps it from any GPU."""
    _origins: tuple[float, float] = field(default_factory=lambda: _clocks())

    @property
    def elapsed(self) -> tuple[float, float]:
        """Seconds by the wall clock, and of processor time."""
        wall, processor = _clocks()
        return wall - self._origins[0], processor - self._origins[1]

    def set_elapsed(self, wall: float, processor: float) -> None:
        now = _clocks()
        self._origins = now[0] - wall, now[1] - processor

    def warn(self, message: str) -> None:
        """Say something that the reader of the results must know."""
        if message not in self.warnings:
            logging.getLogger("damt_bench").warning(message)
            self.warnings.append(message)


_current: ContextVar[StepContext | None] = ContextVar("step_context", default=None)
# A thread that a step starts inherits no ContextVar. A process runs one step at a time, so such
# a thread belongs to the step that is listed here.
_steps_of_process: list[StepContext] = []


def running_context() -> StepContext | None:
    return _current.get() or next(reversed(_steps_of_process), None)


def step_context() -> StepContext:
    """Return the running step's context or, outside any step, a fresh one."""
    return running_context() or StepContext(Path(_scratch_folder().name))


@contextmanager
def running(context: StepContext) -> Iterator[StepContext]:
    """Run a step in this context, which the threads that it starts share."""
    _steps_of_process.append(context)
    try:
        with private_context(context):
            yield context
    finally:
        _steps_of_process.pop()


@contextmanager
def private_context(context: StepContext | None = None) -> Iterator[StepContext]:
    """Give this thread a context, by default a fresh one, that no other thread sees."""
    context = context or StepContext(Path(_scratch_folder().name))
    token = _current.set(context)
    try:
        yield context
    finally:
        _current.reset(token)


@functools.cache
def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="damt-bench-")
