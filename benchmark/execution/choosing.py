"""From `--executor` and `--jobs` to an executor."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from damt_bench.datasets.errors import unknown_name
from damt_bench.execution.executor import Executor, InProcessExecutor
from damt_bench.execution.local import LocalExecutor
from damt_bench.methods.step import Step, ancestry

EXECUTORS = ("local",)


@dataclass(frozen=True)
class Placement:
    """Where steps run. It is no part of any step's key."""

    executor: str = "local"
    jobs: int | None = None
    """Steps at once. 0 runs them in this process."""

    def __post_init__(self) -> None:
        if self.executor not in EXECUTORS:
            raise unknown_name("executor", self.executor, EXECUTORS)


def open_executor(placement: Placement, steps: Sequence[Step[Any]]) -> Executor:
    # No worker can import what a script or notebook has defined.
    if placement.jobs == 0 or any("__main__" in step.modules for step in ancestry(steps)):
        return InProcessExecutor()
    return LocalExecutor(placement.jobs)
