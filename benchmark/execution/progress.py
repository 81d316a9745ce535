"""Progress on standard error: bars on a terminal, a few plain lines elsewhere."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

from damt_bench.execution.step_store import Activity, StepStore
from damt_bench.methods.core.step import Step

_QUICK_SECONDS = 1.0
_FIRST_LINE_SECONDS = 5.0
_LINE_SECONDS = (20.0, 600.0)
"""Lines about a step grow rarer as it grows older, within these bounds."""


def clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    )


@dataclass
class _Shown:
    name: str
    bar: TaskID
    began: float
    next_line: float
    elsewhere: bool = False
    first_seen: tuple[float, int] | None = None

    def describe(self, activity: Activity) -> str:
        now, done, total = time.monotonic(), activity.done, activity.total
        where = "in another run, " if self.elsewhere else ""
        if not total:
            return f"{where}running for {clock(now - self.began)}"
        if self.first_seen is None or done < self.first_seen[1]:
            self.first_seen = (now, done)
        since, before = self.first_seen
        if done == before:
            return f"{where}{done}/{total}"
        left = (now - since) / (done - before) * (total - done)
        return f"{where}{done}/{total}, {clock(left)} left"


class Display:
    def __init__(
        self, store: StepStore, steps: int, show_seeds: bool, delay: Callable[[], str]
    ) -> None:
        self._store, self._steps, self._show_seeds, self._finished = store, steps, show_seeds, 0
        self._delay = delay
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
        self._shown: dict[str, _Shown] = {}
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
        self._show(step, elsewhere=False)

    def awaited(self, step: Step[Any], builder: str) -> None:
        self._show(step, elsewhere=True)
        self._say(f"{self._name(step)}: waiting for another run, which builds it in {builder}")

    def interrupted(self, step: Step[Any], reason: str) -> None:
        self._say(f"{self._name(step)}: {reason} It is queued again.")

    def finished(self, step: Step[Any], problem: str | None) -> None:
        shown = self._hide(step)
        self.skipped()
        seconds = time.monotonic() - shown.began if shown else 0
        if problem:
            self._say(f"{self._name(step)} FAILED: {problem}")
        elif seconds >= _QUICK_SECONDS:
            self._say(f"{self._name(step)}: done in {clock(seconds)}")

    def skipped(self) -> None:
        self._finished += 1
        detail = f"{self._finished}/{self._steps}"
        self._bars.update(self._overall, completed=self._finished, detail=detail)

    def _name(self, step: Step[Any]) -> str:
        seeded = self._show_seeds and step.seed is not None
        return f"{step.label} (seed {step.seed})" if seeded else step.label

    def _show(self, step: Step[Any], elsewhere: bool) -> None:
        self._hide(step)
        with self._lock:
            name, now = self._name(step), time.monotonic()
            bar = self._bars.add_task(name, total=None, detail="")
            self._shown[step.key] = _Shown(name, bar, now, now + _FIRST_LINE_SECONDS, elsewhere)

    def _hide(self, step: Step[Any]) -> _Shown | None:
        with self._lock:
            if shown := self._shown.pop(step.key, None):
                self._bars.remove_task(shown.bar)
        return shown

    def _say(self, line: str) -> None:
        self._console.print(f"[{self._finished}/{self._steps}] {line}", soft_wrap=True)

    def _tick(self) -> None:
        while not self._closed.wait(0.5):
            with self._lock:
                for key, shown in self._shown.items():
                    if self._live or time.monotonic() >= shown.next_line:
                        self._update(key, shown)

    def _update(self, key: str, shown: _Shown) -> None:
        now, activity = time.monotonic(), self._store.under_way(key)
        if activity:
            detail = shown.describe(activity)
            self._bars.update(shown.bar, completed=activity.done, total=activity.total or None)
        elif self._store.record(key):
            return
        else:
            detail = f"{self._delay()}, {clock(now - shown.began)} so far"
        self._bars.update(shown.bar, detail=detail)
        if not self._live:
            shortest, longest = _LINE_SECONDS
            shown.next_line = now + min(max((now - shown.began) / 3, shortest), longest)
            self._say(f"{shown.name}: {detail}")
