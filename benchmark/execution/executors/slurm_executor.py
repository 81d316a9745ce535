"""Steps in Slurm jobs. A job takes one step after another, so small ones do not queue."""

import itertools
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from damt_bench.base.deferred import Failed
from damt_bench.execution.executors.cluster_options import SlurmOptions
from damt_bench.execution.executors.executor import Executor
from damt_bench.execution.executors.mailbox import Mailbox
from damt_bench.execution.executors.slurm_cluster import (
    JobState,
    Partition,
    Submitter,
    cancel,
    job_states,
)
from damt_bench.execution.job import Job
from damt_bench.execution.outcomes import Interrupted, Outcome

_LOOK_SECONDS = 0.2
_ASK_SLURM_SECONDS = 10.0
_PATIENCE_SECONDS = 10.0
"""How long a step waits for one of the run's busy jobs before it gets its own."""
_MOST_FAILED_LAUNCHES = 3


@dataclass
class _Pool:
    """The jobs of one shape, and the steps for them."""

    submitter: Submitter
    mailbox: Mailbox
    jobs: set[str] = field(default_factory=set)
    posted: dict[str, tuple[Future[Outcome], float]] = field(default_factory=dict)
    failed_launches: int = 0

    def answer(self, name: str, outcome: Outcome) -> None:
        self.mailbox.forget(name)
        self.posted.pop(name)[0].set_result(outcome)

    def collect(self) -> None:
        for name in self.mailbox.names("ended"):
            if name in self.posted:
                self.answer(name, self.mailbox.outcome(name))

    def clean_up_after(self, job: str, state: JobState) -> None:
        """Deal with what a job that has ended leaves undone."""
        self.jobs.remove(job)
        log = self.submitter.log_path(job)
        for name, taker in self.mailbox.takers().items():
            if taker == job and name in self.posted:
                self.answer(name, _outcome(job, state.name, log))
        self.failed_launches = (
            0 if job in self.mailbox.names("workers") else self.failed_launches + 1
        )
        if self.failed_launches >= _MOST_FAILED_LAUNCHES and not self.jobs:
            for name in list(self.posted):
                problem = (
                    f"Slurm jobs end ({state.name}) before they take a step. The nodes must see "
                    f"the cache and this Python at the same paths. See {log}."
                )
                self.answer(name, Failed(problem))

    def resize(self, most: int) -> None:
        """Queue a job for each step that none is about to take."""
        queued = self.jobs - set(self.mailbox.names("workers"))
        waiting = [name for name in self.mailbox.names("waiting") if name in self.posted]
        overdue = sum(time.monotonic() - self.posted[n][1] >= _PATIENCE_SECONDS for n in waiting)
        wanted = overdue if self.jobs else min(len(waiting), 1)
        if self.failed_launches >= _MOST_FAILED_LAUNCHES and self.jobs:
            return
        for _ in range(min(wanted - len(queued), most - len(self.jobs))):
            self.jobs.add(self.submitter.submit(self.mailbox))


def _outcome(job: str, state: str, log: Path) -> Outcome:
    if state == "CANCELLED":
        return Failed(f"Slurm job {job} was cancelled. The same command carries on from here.")
    if state == "OUT_OF_MEMORY":
        return Failed(f"Slurm job {job} ran out of memory. Raise --executor-option memory.")
    reasons = {"PREEMPTED": "was pre-empted", "TIMEOUT": "reached its time limit"}
    return Interrupted(f"Slurm job {job} {reasons.get(state, f'ended as {state} (see {log})')}.")


class SlurmExecutor(Executor):
    def __init__(self, options: SlurmOptions, slots: int, folder: Path) -> None:
        self.slots = slots
        found = Partition.named(options.partition)
        gpus = options.gpus or str(int(found.has_gpus))
        plain = (options.cpu_partition or options.partition, "0")
        self._shapes = {True: (options.partition, gpus), False: plain}
        self._pools = {
            shape: _Pool(Submitter(options, *shape, folder), Mailbox(folder / f"mailbox-{number}"))
            for number, shape in enumerate(dict.fromkeys(self._shapes.values()))
        }
        folder.mkdir(mode=0o700, parents=True)
        for pool in self._pools.values():
            pool.mailbox.create()
        self._numbers, self._reasons = itertools.count(), set[str]()
        self._failure: Exception | None = None
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def submit(self, job: Job) -> Future[Outcome]:
        pool, future = self._pools[self._shapes[job.gpu]], Future[Outcome]()
        with self._lock:
            if self._failure:
                raise self._failure
            name = f"{next(self._numbers):08}"
            pool.mailbox.post("waiting", name, job)
            pool.posted[name] = (future, time.monotonic())
        return future

    def delay(self) -> str:
        reasons = ", ".join(sorted(self._reasons))
        return f"queued in Slurm ({reasons})" if reasons else "queued in Slurm"

    def close(self) -> None:
        self._closed.set()
        self._watcher.join()
        for pool in self._pools.values():
            # Slurm gives them time to save, and the step's lock keeps a new run waiting for that.
            cancel(pool.jobs)
            pool.mailbox.remove()

    def _watch(self) -> None:
        asked = time.monotonic()
        while not self._closed.wait(_LOOK_SECONDS):
            with self._lock:
                try:
                    states = None
                    if time.monotonic() - asked >= _ASK_SLURM_SECONDS:
                        states, asked = job_states(), time.monotonic()
                    self._update_pools(states)
                except Exception as error:  # It reaches the run through the futures.
                    self._failure = error
                    for pool in self._pools.values():
                        for future, _ in pool.posted.values():
                            future.set_exception(error)
                    return

    def _update_pools(self, states: dict[str, JobState] | None) -> None:
        reasons = set()
        for pool in self._pools.values():
            pool.collect()
            for job in list(pool.jobs) if states is not None else ():
                state = (states or {}).get(job, JobState("FAILED"))
                if state.ended:
                    pool.clean_up_after(job, state)
                elif state.name == "PENDING" and state.reason != "None":
                    reasons.add(state.reason)
            pool.resize(self.slots)
        if states is not None:
            self._reasons = reasons
