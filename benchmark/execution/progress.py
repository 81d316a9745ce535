"""Progress on standard error: bars on a terminal, plain lines elsewhere."""

import threading
import time
from dataclasses import dataclass
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

from damt_bench.execution.store import StepStore
from damt_bench.methods.step import Step

_LINE_SECONDS = 20.0
_QUICK_SECONDS = 1.0


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    )


@dataclass
class _Running:
    name: str
    bar: TaskID
    began: float
    said: float
    first_seen: tuple[float, int] | None = None

    def describe(self, done: int, total: int) -> str:
        now = time.monotonic()
        if not total:
            return f"running for {clock(now - self.began)}"
        if self.first_seen is None or done < self.first_seen[1]:
            self.first_seen = (now, done)
        since, before = self.first_seen
        if done == before:
            return f"{done}/{total}"
        return f"{done}/{total}, {clock((now - since) / (done - before) * (total - done))} left"


class Display:
    def __init__(self, store: StepStore, steps: int, show_seeds: bool) -> None:
        self._store, self._steps, self._show_seeds, self._finished = store, steps, show_seeds, 0
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[detail]}", markup=False),
            console=self._console,
            transient=True,
            redirect_stdout=False,
        )
        self._live = self._console.is_terminal and steps > 0
        self._overall = self._bars.add_task("all steps", total=steps, detail=f"0/{steps}")
        self._running: dict[str, _Running] = {}
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._ticker = threading.Thread(target=self._tick, daemon=True)

    def __enter__(self) -> Self:
        if self._live:
            self._bars.start()
        self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._ticker.join()
        if self._live:
            self._bars.stop()

    def started(self, step: Step[Any]) -> None:
        seeded = self._show_seeds and step.seed is not None
        name = f"{step.label} (seed {step.seed})" if seeded else step.label
        with self._lock:
            bar, now = self._bars.add_task(name, total=None, detail=""), time.monotonic()
            self._running[step.key] = _Running(name, bar, now, now - _LINE_SECONDS + 3)

    def finished(self, step: Step[Any], problem: str | None) -> None:
        with self._lock:
            running = self._running.pop(step.key)
            self._bars.remove_task(running.bar)
        self.skipped()
        seconds = time.monotonic() - running.began
        if problem:
            self._say(f"{running.name} FAILED: {problem}")
        elif seconds >= _QUICK_SECONDS or not self._live:
            self._say(f"{running.name}: done in {clock(seconds)}")

    def skipped(self) -> None:
        self._finished += 1
        detail = f"{self._finished}/{self._steps}"
        self._bars.update(self._overall, completed=self._finished, detail=detail)

    def _say(self, line: str) -> None:
        self._console.print(f"[{self._finished}/{self._steps}] {line}", soft_wrap=True)

    def _tick(self) -> None:
        while not self._closed.wait(0.5):
            with self._lock:
                for key, running in self._running.items():
                    activity = self._store.activity(key)
                    done, total = activity.done, activity.total
                    detail = running.describe(done, total)
                    self._bars.update(
                        running.bar, completed=done, total=total or None, detail=detail
                    )
                    if not self._live and time.monotonic() - running.said >= _LINE_SECONDS:
                        running.said = time.monotonic()
                        self._say(f"{running.name}: {detail}")
