"""Steps as Ray tasks."""

import contextlib
import functools
import os
import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from damt_bench.base.context import available_cores
from damt_bench.base.deferred import Failed
from damt_bench.base.errors import InputError
from damt_bench.execution.executors.cluster_options import RayOptions
from damt_bench.execution.executors.devices import visible_gpus
from damt_bench.execution.executors.executor import CLUSTER_SLOTS, Executor
from damt_bench.execution.executors.local import default_slots
from damt_bench.execution.executors.process import WorkerDiedError, WorkerProcess
from damt_bench.execution.executors.ray_session import is_connected, ray_session
from damt_bench.execution.job import Job
from damt_bench.execution.outcomes import Interrupted, Outcome
from damt_bench.execution.step_store import StepStore
from damt_bench.execution.stopping import SECONDS_TO_SAVE


@functools.cache
def _worker(environment: tuple[tuple[str, str], ...]) -> WorkerProcess:
    """Return a worker that is kept between tasks, so that its imports are paid for once."""
    return WorkerProcess(dict(environment))


def _task(
    job: Job, threads: int | None, has_gpu: bool, folder: Path, environment: dict[str, str]
) -> Outcome:
    """The step runs in a child, which saves when this task is cancelled or its process dies."""
    with contextlib.suppress(OSError):
        os.chdir(folder)
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES", "") if has_gpu else ""
    worker = _worker((*environment.items(), ("CUDA_VISIBLE_DEVICES", gpus)))
    reusable = False
    try:
        worker.send(job, threads, remote=True)
        outcome = worker.receive()
        reusable = not has_gpu  # It would keep its GPU's memory.
        return outcome
    except WorkerDiedError as death:
        return Interrupted(str(death))
    finally:
        if not reusable:
            worker.close()


class RayExecutor(Executor):
    def __init__(self, options: RayOptions, jobs: int | None) -> None:
        gpus = [] if options.cluster or options.gpus == 0 else visible_gpus()
        if options.gpus and not (gpus or options.cluster or is_connected()):
            raise InputError("This machine has no GPU. Leave out the executor option `gpus`.")
        cpus = max(available_cores(), options.cpus * (jobs or 1))
        self._session = contextlib.ExitStack()
        own = self._session.enter_context(ray_session(options.cluster, cpus, len(gpus)))
        import ray

        self.slots = jobs or (default_slots(gpus) if own else CLUSTER_SLOTS)
        self._cpus, self._gpus = options.cpus, options.gpus
        if self._gpus is None:
            self._gpus = min(1, ray.cluster_resources().get("GPU", 0))
        # On this machine alone, steps share all cores, as with the local executor.
        self._threads = None if own else options.cpus
        self._environment = {"HOME": str(Path.home())} if own else {}
        self._remote = ray.remote(_task)
        self._tasks: dict[Any, Job] = {}

    def submit(self, job: Job) -> Future[Outcome]:
        gpus = self._gpus if job.gpu else 0
        task = self._remote.options(
            name=job.label, num_cpus=self._cpus, num_gpus=gpus, max_retries=0
        ).remote(job, self._threads, bool(gpus), Path.cwd(), self._environment)
        self._tasks[task] = job
        future = Future[Outcome]()

        def settle(ended: Future[Outcome]) -> None:
            self._tasks.pop(task, None)
            future.set_result(_outcome(ended))

        task.future().add_done_callback(settle)
        return future

    def delay(self) -> str:
        neural = f", {self._gpus:g} GPU if neural" if self._gpus else ""
        return f"queued in Ray ({self._cpus} CPU{neural})"

    def close(self) -> None:
        import ray

        with self._session:
            tasks = dict(self._tasks)
            builders = [(job, _builder(job)) for job in tasks.values()]
            for task in tasks:
                ray.cancel(task)
            deadline = time.monotonic() + SECONDS_TO_SAVE
            for job, builder in builders:
                while builder and _builder(job) == builder and time.monotonic() < deadline:
                    time.sleep(0.1)


def _builder(job: Job) -> str | None:
    activity = StepStore(job.cache).under_way(job.key)
    return activity.builder if activity else None


def _outcome(ended: Future[Outcome]) -> Outcome:
    from ray.exceptions import RayTaskError

    error = ended.exception()
    if error is None:
        return ended.result()
    if isinstance(error, RayTaskError):
        cause = str(error.cause).strip().rpartition("\n")[2]
        return Failed(f"Ray could not run it: {cause}. Is damt-bench installed on every node?")
    return Interrupted(f"Ray lost its worker ({type(error).__name__}).")
