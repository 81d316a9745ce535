"""Running a graph of steps: only what is missing, each as soon as its parents are stored."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from typing import Any

from damt_bench.base.deferred import Failed
from damt_bench.execution.executors.executor import Executor
from damt_bench.execution.job import Job
from damt_bench.execution.outcomes import Built, Busy, Interrupted, Outcome
from damt_bench.execution.progress import Display
from damt_bench.execution.step_store import Activity, StepStore
from damt_bench.methods.core.step import Step, ancestry

MOST_FRUITLESS_ATTEMPTS = 5
_LOOK_SECONDS = 0.25


def missing_steps(targets: Sequence[Step[Any]], store: StepStore) -> list[Step[Any]]:
    """Return the steps that must be built, parents first. A damaged step counts as missing."""
    ordered, wanted = ancestry(targets), {target.key for target in targets}
    missing = []
    for step in reversed(ordered):
        if step.key in wanted and not store.is_intact(step.key):
            missing.append(step)
            wanted.update(parent.key for parent in step.parents)
    return missing[::-1]


def longest_chains_first(steps: Sequence[Step[Any]]) -> list[Step[Any]]:
    """Return the steps in an order that leaves no core idle at the end. Parents stay first."""
    depth: dict[str, int] = defaultdict(int)
    for step in reversed(steps):
        for parent in step.parents:
            depth[parent.key] = max(depth[parent.key], depth[step.key] + 1)
    return sorted(steps, key=lambda step: -depth[step.key])


class Scheduler:
    def __init__(
        self, targets: Sequence[Step[Any]], store: StepStore, cpu_only: bool = False
    ) -> None:
        self._store, self._cpu_only = store, cpu_only
        self.missing = missing_steps(targets, store)
        self.unfinished = {step.key for step in self.missing}
        self.failures: dict[str, Failed] = {}
        """Why a step failed, or why the ancestor did that it waited for."""
        self.own_problems: dict[str, str] = {}
        self._waiting = longest_chains_first(self.missing)
        self._started: dict[Future[Outcome], Step[Any]] = {}
        self._elsewhere: set[str] = set()
        self._furthest, self._fruitless = Counter[str](), Counter[str]()
        for step in self.missing:
            if store.activity(step.key).problem:
                store.report(step.key, Activity())

    def run(self, executor: Executor, display: Display) -> Iterator[list[Step[Any]]]:
        """Run the steps. Yield those that are newly built whenever no more can be started."""
        built: list[Step[Any]] = []
        while self.unfinished:
            self._waiting = [
                step for step in self._waiting if not self._take_up(step, executor, display)
            ]
            yield built
            built = []
            if self._elsewhere and not self._started:
                time.sleep(_LOOK_SECONDS)
            patience = _LOOK_SECONDS if self._elsewhere else None
            for future in wait(self._started, patience, FIRST_COMPLETED).done:
                step, outcome = self._started.pop(future), future.result()
                self._settle(step, outcome, display)
                built += [step] if outcome == Built() else []
        yield built

    def _take_up(self, step: Step[Any], executor: Executor, display: Display) -> bool:
        """Start, skip or fail the step. Return False if it must go on waiting."""
        parents = [parent.key for parent in step.parents]
        failed = {key: self.failures[key] for key in parents if key in self.failures}
        if fatal := [
            failure
            for key, failure in failed.items()
            if key in step.required or not failure.diverged
        ]:
            self._finish(step, fatal[0])
            display.skipped()
            return True
        if not self.unfinished.isdisjoint(parents):
            return False
        if not executor.has_room(step.gpu, [other.gpu for other in self._started.values()]):
            return False
        # A step that another run is building takes up no worker of this one.
        if activity := self._store.under_way(step.key):
            if step.key not in self._elsewhere:
                self._elsewhere.add(step.key)
                display.awaited(step, activity.builder)
            return False
        self._elsewhere.discard(step.key)
        if self._store.is_intact(step.key):
            self._finish(step, None)
            display.finished(step, None)
        else:
            display.started(step)
            job = replace(Job.of(step, self._store.cache, failed), cpu_only=self._cpu_only)
            self._started[executor.submit(job)] = step
        return True

    def _settle(self, step: Step[Any], outcome: Outcome, display: Display) -> None:
        self._store.refresh()
        if isinstance(outcome, Interrupted):
            if self._is_worth_retrying(step):
                display.interrupted(step, outcome.reason)
                outcome = Busy()
            else:
                outcome = Failed(
                    f"It was interrupted {MOST_FRUITLESS_ATTEMPTS} times without getting "
                    f"further. The last time: {outcome.reason}"
                )
        if isinstance(outcome, Busy):
            self._waiting.insert(0, step)
            return
        if isinstance(outcome, Failed):
            self._store.report(step.key, Activity(problem=outcome.problem))
            self.own_problems[step.key] = outcome.problem
            self._finish(step, Failed(f"{step.label}: {outcome.problem}", outcome.diverged))
        else:
            self._finish(step, None)
        display.finished(step, self.own_problems.get(step.key))

    def _is_worth_retrying(self, step: Step[Any]) -> bool:
        done = self._store.activity(step.key).done
        if done > self._furthest[step.key]:
            self._furthest[step.key], self._fruitless[step.key] = done, 0
        else:
            self._fruitless[step.key] += 1
        return self._fruitless[step.key] < MOST_FRUITLESS_ATTEMPTS

    def _finish(self, step: Step[Any], failure: Failed | None) -> None:
        self.unfinished.remove(step.key)
        if failure:
            self.failures[step.key] = failure
