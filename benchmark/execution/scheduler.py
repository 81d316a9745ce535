"""Running a graph of steps: only what is missing, each as soon as its parents are stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from damt_bench.execution.executor import Executor
from damt_bench.execution.job import Job
from damt_bench.execution.progress import Display
from damt_bench.execution.store import StepStore
from damt_bench.methods.step import Given, Step, ancestry


def missing_steps(targets: Sequence[Step[Any]], store: StepStore) -> list[Step[Any]]:
    """What must be built, parents first. A damaged step counts as missing."""
    ordered, wanted = ancestry(targets), {target.key for target in targets}
    missing = []
    for step in reversed(ordered):
        if step.key in wanted and not store.is_intact(step.key):
            missing.append(step)
            wanted.update(parent.key for parent in step.parents)
    return missing[::-1]


class Scheduler:
    def __init__(self, targets: Sequence[Step[Any]], store: StepStore) -> None:
        self._store = store
        self.missing = missing_steps(targets, store)
        self.unfinished = {step.key for step in self.missing}
        self.problems: dict[str, str] = {}
        """Why a step failed, or why the ancestor did that it waited for."""
        self._depth: dict[str, int] = defaultdict(int)
        for step in reversed(self.missing):
            for parent in step.parents:
                self._depth[parent.key] = max(self._depth[parent.key], self._depth[step.key] + 1)

    def run(self, executor: Executor, display: Display) -> Iterator[None]:
        """Yields whenever it has started all that it can, and once at the end."""
        # The longest chains go first, so that no core idles at the end.
        waiting = sorted(self.missing, key=lambda step: -self._depth[step.key])
        started: dict[Future[str | None], Step[Any]] = {}
        while self.unfinished:
            for step in list(waiting):
                parents = [p.key for p in step.parents if not isinstance(p, Given)]
                if failed := [self.problems[key] for key in parents if key in self.problems]:
                    waiting.remove(step)
                    self._finish(step, failed[0])
                    display.skipped()
                elif len(started) < executor.slots and self.unfinished.isdisjoint(parents):
                    waiting.remove(step)
                    display.started(step)
                    job = Job.of(step, self._store.cache)
                    started[executor.submit(job)] = step
            yield
            for future in wait(started, return_when=FIRST_COMPLETED).done:
                step, problem = started.pop(future), future.result()
                self._finish(step, problem and f"{step.label}: {problem}")
                display.finished(step, problem)
        yield

    def _finish(self, step: Step[Any], problem: str | None) -> None:
        self.unfinished.remove(step.key)
        if problem:
            self.problems[step.key] = problem
