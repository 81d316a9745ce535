"""The interface between the plan and whatever runs its steps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future

from damt_bench.execution.job import Job, attempt_job
from damt_bench.execution.outcomes import Outcome

CLUSTER_SLOTS = 32


class Executor(ABC):
    slots: int
    """How many jobs it is given at once."""

    def has_room(self, gpu: bool, running: Sequence[bool]) -> bool:
        """Return whether one more job fits. The arguments say which jobs want a GPU."""
        return len(running) < self.slots

    @abstractmethod
    def submit(self, job: Job) -> Future[Outcome]:
        """Start `attempt_job(job)`."""

    @abstractmethod
    def close(self) -> None:
        """Stop unfinished jobs, letting them save, and leave no process behind."""

    def delay(self) -> str:
        """Return why a job that it was given has not begun."""
        return "its worker is starting"


class InProcessExecutor(Executor):
    """One step at a time, here: for debuggers, and for methods defined in a script or notebook."""

    slots = 1

    def submit(self, job: Job) -> Future[Outcome]:
        future = Future[Outcome]()
        future.set_result(attempt_job(job))
        return future

    def close(self) -> None:
        """Nothing outlives `submit`."""
