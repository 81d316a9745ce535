"""Steps side by side, in worker processes on this machine."""

import os
from concurrent.futures import Future, ThreadPoolExecutor

from damt_bench.execution.executors.executor import Executor
from damt_bench.execution.executors.process import WorkerDiedError, WorkerProcess
from damt_bench.execution.job import Job
from damt_bench.execution.outcomes import Outcome
from damt_bench.methods.core.step import Failed
from damt_bench.methods.engines.context import available_cores

MOST_WORKERS = 8


def visible_gpus() -> list[str]:
    import torch

    count = torch.cuda.device_count()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",")[:count] if listed else [str(number) for number in range(count)]


def default_slots(gpus: list[str]) -> int:
    return len(gpus) or min(available_cores(), MOST_WORKERS)


class LocalExecutor(Executor):
    """One worker for each GPU or, without one, for each core.

    Every step may use all cores. The system then balances them, and a step's result does not
    depend on what runs beside it.
    """

    def __init__(self, jobs: int | None = None, gpus: list[str] | None = None) -> None:
        gpus = visible_gpus() if gpus is None else gpus
        self.slots = jobs or default_slots(gpus)
        self._workers = [
            WorkerProcess({"CUDA_VISIBLE_DEVICES": gpus[n % len(gpus)]} if gpus else {})
            for n in range(self.slots)
        ]
        self._busy: set[WorkerProcess] = set()
        self._listeners = ThreadPoolExecutor(self.slots)

    def submit(self, job: Job) -> Future[Outcome]:
        worker = next(worker for worker in self._workers if worker not in self._busy)
        self._busy.add(worker)
        worker.send(job)
        return self._listeners.submit(self._receive, worker)

    def _receive(self, worker: WorkerProcess) -> Outcome:
        try:
            return worker.receive()
        except WorkerDiedError as death:
            return Failed(f"{death}{' If memory ran out, try --jobs 1.' * death.killed}")
        finally:
            self._busy.remove(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.ask_to_stop()
        try:
            for worker in self._workers:
                worker.wait()
        finally:  # A second Ctrl-C ends them unsaved.
            for worker in self._workers:
                worker.wait(0)
            self._listeners.shutdown()
            for worker in self._workers:
                worker.close()
