"""Steps side by side, in worker processes on this machine."""

import contextlib
import os
import pickle
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor

from damt_bench.execution.executor import Executor
from damt_bench.execution.job import Job
from damt_bench.methods.engines.context import available_cores

_SECONDS_TO_SAVE = 120
_MOST_WORKERS = 8
_ENVIRONMENT = {
    # Workers share the cores, so an idle thread must sleep and not spin.
    "OMP_WAIT_POLICY": "PASSIVE",
    # Keep freed tensors' memory: having it mapped afresh at each update is slow.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


def visible_gpus() -> list[str]:
    import torch

    count = torch.cuda.device_count()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",")[:count] if listed else [str(number) for number in range(count)]


class _Worker:
    def __init__(self, gpu: str | None) -> None:
        self._gpu = {} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu}
        self._process: subprocess.Popen[bytes] | None = None
        self.busy = False

    def send(self, job: Job) -> None:
        self.busy = True
        messages: list[object] = [job]
        if self._process is None or self._process.poll() is not None:
            self.finish()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "damt_bench.execution.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**_ENVIRONMENT, **os.environ, **self._gpu},
            )
            messages = [sys.path, job]
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # `receive` reports its death.
            self._process.stdin.write(b"".join(map(pickle.dumps, messages)))
            self._process.stdin.flush()

    def receive(self) -> str | None:
        assert self._process and self._process.stdout
        try:
            problem: str | None = pickle.load(self._process.stdout)
        except EOFError:
            code = self._process.wait()
            hint = " If memory ran out, try --jobs 1." if code == -9 else ""
            problem = f"Its process ended with code {code}.{hint}"
        self.busy = False
        return problem

    def ask_to_stop(self) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.close()

    def wait(self) -> None:
        if self._process:
            try:
                self._process.wait(_SECONDS_TO_SAVE)
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                self._process.kill()
                self._process.wait()

    def finish(self) -> None:
        self.ask_to_stop()
        if self._process and self._process.stdout:
            self._process.stdout.close()


class LocalExecutor(Executor):
    """One worker for each GPU or, without one, for each core.

    Every step may use all cores. The system then balances them, and a step's result does not
    depend on what runs beside it.
    """

    def __init__(self, jobs: int | None = None) -> None:
        gpus = visible_gpus()
        self.slots = jobs or len(gpus) or min(available_cores(), _MOST_WORKERS)
        self._workers = [_Worker(gpus[n % len(gpus)] if gpus else None) for n in range(self.slots)]
        self._listeners = ThreadPoolExecutor(self.slots)

    def submit(self, job: Job) -> Future[str | None]:
        worker = next(worker for worker in self._workers if not worker.busy)
        worker.send(job)
        return self._listeners.submit(worker.receive)

    def close(self) -> None:
        for worker in self._workers:
            worker.ask_to_stop()
        for worker in self._workers:
            worker.wait()
        self._listeners.shutdown()
        for worker in self._workers:
            worker.finish()
