"""The parent's end of a worker process."""

import contextlib
import os
import pickle
import select
import signal
import subprocess
import sys
from collections.abc import Mapping

from damt_bench.execution.job import Job
from damt_bench.execution.outcomes import Outcome
from damt_bench.execution.stopping import SECONDS_TO_SAVE

WORKER_ENVIRONMENT = {
    # Workers share the cores, so an idle thread must sleep and not spin.
    "OMP_WAIT_POLICY": "PASSIVE",
    # Keep freed tensors' memory: having it mapped afresh at each update is slow.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
}


class WorkerDiedError(Exception):
    def __init__(self, code: int) -> None:
        super().__init__(f"Its process ended with code {code}.")
        self.killed = code == -signal.SIGKILL


class WorkerProcess:
    """A worker process, which is started by its first job, and again if it has died."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = {**WORKER_ENVIRONMENT, **os.environ, **environment}
        self._process: subprocess.Popen[bytes] | None = None

    def send(self, job: Job, threads: int | None = None, remote: bool = False) -> None:
        messages: list[object] = [pickle.dumps((job, threads, remote))]
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "damt_bench.execution.executors.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=self._environment,
                # A group of its own, so that whatever its steps start can be ended with it.
                process_group=0,
            )
            messages.insert(0, sys.path)
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # `receive` reports its death.
            self._process.stdin.write(b"".join(map(pickle.dumps, messages)))
            self._process.stdin.flush()

    def receive(self) -> Outcome:
        process = self._process
        assert process and process.stdout
        # In short waits, since Ray cancels a task only between them, and since a step's forked
        # child may keep the pipe open after the worker has died.
        while not select.select([process.stdout], [], [], 0.25)[0]:
            if process.poll() is not None:
                raise WorkerDiedError(process.returncode)
        try:
            outcome: Outcome = pickle.load(process.stdout)
        except EOFError:
            raise WorkerDiedError(process.wait()) from None
        return outcome

    def ask_to_stop(self) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(BrokenPipeError):
                self._process.stdin.close()

    def wait(self, seconds: float = SECONDS_TO_SAVE) -> None:
        """Give it time to save. Then kill what is left of it."""
        if self._process:
            try:
                self._process.wait(seconds)
            except subprocess.TimeoutExpired:
                pass
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()

    def close(self) -> None:
        self.ask_to_stop()
        self.wait()
        if self._process and self._process.stdout:
            self._process.stdout.close()
        self._process = None
