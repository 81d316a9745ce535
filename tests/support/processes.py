"""Starting real processes in tests, and waiting on conditions."""

import contextlib
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil

PATIENCE_SECONDS = 600


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.05)
    return value


def is_alive(process):
    """A process is a zombie once its first thread ends, but has its locks until the last does."""
    try:
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.NoSuchProcess:
        return False


def kill_all(processes):
    """All are frozen first, so that none sees another die and saves."""
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                act(process)
    wait_until(lambda: not any(map(is_alive, processes)))


class Program:
    """Python with these arguments, in a session of its own as if from a terminal."""

    def __init__(self, folder, arguments, environment=(), prefix=()):
        self._logs = [folder / f"{uuid.uuid4().hex}.{name}" for name in ("out", "err")]
        path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))
        with self._logs[0].open("w") as out, self._logs[1].open("w") as err:
            self.process = subprocess.Popen(
                [*prefix, sys.executable, "-P", *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                cwd=folder,
                env={**os.environ, "PYTHONPATH": path, **dict(environment)},
                start_new_session=True,
            )
        self._family = {psutil.Process(self.process.pid)}

    @property
    def out(self):
        return self._logs[0].read_text()

    @property
    def err(self):
        return self._logs[1].read_text()

    def family(self):
        """The live ones of this process and of all descendants seen so far."""
        for process in list(self._family):
            with contextlib.suppress(psutil.NoSuchProcess):
                self._family.update(process.children(recursive=True))
        return [process for process in self._family if is_alive(process)]

    def reach(self, condition):
        """Wait for something that must happen while the program runs."""
        wait_until(lambda: condition() or self.process.poll() is not None)
        assert condition(), self.err
        self.family()

    def finish(self):
        return self.process.wait(PATIENCE_SECONDS)

    def kill(self):
        kill_all(self.family())
        self.process.wait()


@contextlib.contextmanager
def programs(folder):
    """A function that starts programs, none of which outlives the block."""
    started = []

    def start(*arguments, **settings):
        started.append(Program(folder, arguments, **settings))
        return started[-1]

    try:
        yield start
    finally:
        for program in started:
            program.kill()
