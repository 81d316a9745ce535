"""Steps side by side, in worker processes on this machine."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from damt_bench.base.context import available_cores
from damt_bench.base.deferred import Failed
from damt_bench.execution.executors.devices import visible_gpus
from damt_bench.execution.executors.executor import Executor
from damt_bench.execution.executors.process import WorkerDiedError, WorkerProcess
from damt_bench.execution.job import Job
from damt_bench.execution.outcomes import Outcome

MOST_WORKERS = 8


def default_slots(gpus: list[str]) -> int:
    return len(gpus) or min(available_cores(), MOST_WORKERS)


class LocalExecutor(Executor):
    """One worker for each GPU, and one for each core, which takes the steps that need no GPU.

    Every step may use all cores. The system then balances them, and a step's result does not
    depend on what runs beside it.
    """

    def __init__(self, jobs: int | None = None, gpus: list[str] | None = None) -> None:
        gpus = visible_gpus() if gpus is None else gpus
        for_gpus = range(jobs or len(gpus)) if gpus else ()
        on_gpus = [WorkerProcess({"CUDA_VISIBLE_DEVICES": gpus[n % len(gpus)]}) for n in for_gpus]
        hidden = {"CUDA_VISIBLE_DEVICES": ""} if gpus else {}
        on_cores = [WorkerProcess(hidden) for _ in range(jobs or default_slots([]))]
        self._workers = on_gpus + on_cores
        self._workers_for = {True: on_gpus or on_cores, False: on_cores}
        self.slots = jobs or len(self._workers)
        self._busy: set[WorkerProcess] = set()
        self._listeners = ThreadPoolExecutor(self.slots)

    def has_room(self, gpu: bool, running: Sequence[bool]) -> bool:
        workers = self._workers_for[gpu]
        taken = sum(self._workers_for[other] is workers for other in running)
        return taken < len(workers) and len(running) < self.slots

    def submit(self, job: Job) -> Future[Outcome]:
        worker = next(worker for worker in self._workers_for[job.gpu] if worker not in self._busy)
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
