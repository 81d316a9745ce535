"""What a step under construction tells others: its progress, its log and its failure."""

import contextlib
import logging
import os
import socket
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from damt_bench.base.context import DivergedError, StepError
from damt_bench.base.deferred import Failed
from damt_bench.base.errors import InputError
from damt_bench.base.files import is_full_disk
from damt_bench.execution.step_store import Activity, StepStore, Timing

_REPORT_SECONDS = 0.25


class Reporter:
    def __init__(self, store: StepStore, key: str) -> None:
        self._store, self._key = store, key
        self._builder = f"process {os.getpid()} on {socket.gethostname()}"
        self._began, self._reported = time.monotonic(), 0.0
        self._first: tuple[float, int] | None = None
        self._latest: list[tuple[float, int]] = []
        store.report(key, Activity(builder=self._builder))

    def begin(self) -> None:
        logging.getLogger("damt_bench").info("Begun by %s.", self._builder)
        self._began = time.monotonic()

    def progress(self, done: int, total: int) -> None:
        now = time.monotonic()
        self._first = self._first or (now, done)
        self._latest = [*self._latest[-1:], (now, done)]
        if now - self._reported >= _REPORT_SECONDS:
            self._reported = now
            self._store.report(self._key, Activity(builder=self._builder, done=done, total=total))

    def timing(self) -> Timing:
        seconds = time.monotonic() - self._began
        if self._first is None or self._latest[0][1] <= self._first[1]:
            return Timing(seconds=seconds)
        # A training's last update includes its last evaluation, which a short one would magnify.
        (since, first), (until, last_but_one), (_, last) = self._first, *self._latest
        each = (until - since) / (last_but_one - first)
        return Timing(seconds=seconds, done=last - first + 1, seconds_each=each)


class _StepLog(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """On a full disk, closing the log raises the error once."""


@contextlib.contextmanager
def logging_to(path: Path) -> Iterator[None]:
    logger = logging.getLogger("damt_bench")
    handler = _StepLog(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with contextlib.redirect_stdout(handler.stream):
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        handler.close()


def record_failure(store: StepStore, key: str, error: BaseException) -> Failed:
    """Put the traceback into the step's log, and say in one line what went wrong."""
    log = store.work_folder(key) / "log.txt"
    if isinstance(error, StepError | InputError):
        problem = str(error)
    elif is_full_disk(error):
        problem = (
            f"The disk that holds {store.cache} is full. Free some space (`damt-bench cache "
            "prune`) or set DAMT_BENCH_CACHE, and run the same command again."
        )
    else:
        problem = f"{type(error).__name__}: {error} (the traceback is in {log})"
    with contextlib.suppress(OSError), log.open("a", encoding="utf-8", errors="replace") as file:
        traceback.print_exception(error, file=file)
    store.report(key, Activity(problem=problem))
    return Failed(problem, diverged=isinstance(error, DivergedError))
