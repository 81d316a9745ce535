"""The interface between the plan and whatever runs its steps."""

from abc import ABC, abstractmethod
from concurrent.futures import Future

from damt_bench.execution.job import Job, run_job


class Executor(ABC):
    slots: int
    """How many jobs it is given at once."""

    @abstractmethod
    def submit(self, job: Job) -> Future[str | None]:
        """Start `run_job(job)`. The result is what went wrong, if anything."""

    @abstractmethod
    def close(self) -> None:
        """Stop unfinished jobs, letting them save, and leave no process behind."""


class InProcessExecutor(Executor):
    """One step at a time, here: for debuggers, and for methods defined in a script or notebook."""

    slots = 1

    def submit(self, job: Job) -> Future[str | None]:
        future = Future[str | None]()
        future.set_result(run_job(job))
        return future

    def close(self) -> None:
        """Nothing outlives `submit`."""
