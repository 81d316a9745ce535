"""A folder through which a run hands steps to its Slurm jobs.

A step's file moves from `waiting` to `taken` by a rename, so only one job gets it, and is
answered in `ended`.
"""

import os
import pickle
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from damt_bench.base.context import Stopped
from damt_bench.base.files import write_file
from damt_bench.execution.job import Job, attempt_job
from damt_bench.execution.outcomes import Outcome
from damt_bench.execution.stopping import end_worker, stop_asked, stop_worker_on_signals

IDLE_SECONDS = 15.0
_LOOK_SECONDS = 0.1


@dataclass(frozen=True)
class Mailbox:
    folder: Path

    def create(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True)  # It holds pickles.
        for box in ("waiting", "taken", "ended", "workers"):
            (self.folder / box).mkdir()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def names(self, box: str) -> list[str]:
        return sorted(path.name for path in (self.folder / box).glob("[!.]*"))

    def post(self, box: str, name: str, content: object) -> None:
        write_file(self.folder / box / name, pickle.dumps(content))

    def take(self, worker: str) -> tuple[str, Job] | None:
        for name in self.names("waiting"):
            try:
                taken = (self.folder / "waiting" / name).rename(
                    self.folder / "taken" / f"{name}.{worker}"
                )
            except FileNotFoundError:
                continue
            return name, pickle.loads(taken.read_bytes())
        return None

    def takers(self) -> dict[str, str]:
        """Return the worker that has each step."""
        return dict(name.split(".", 1) for name in self.names("taken"))

    def outcome(self, name: str) -> Outcome:
        outcome: Outcome = pickle.loads((self.folder / "ended" / name).read_bytes())
        return outcome

    def forget(self, name: str) -> None:
        for pattern in (f"waiting/{name}", f"taken/{name}.*", f"ended/{name}"):
            for path in self.folder.glob(pattern):
                path.unlink(missing_ok=True)


def serve(mailbox: Mailbox, threads: int) -> None:
    """Run as a Slurm job, and build steps until none has come for a while."""
    stop_worker_on_signals()
    worker = os.environ["SLURM_JOB_ID"]
    idle_since, taken = time.monotonic(), mailbox.take(worker)
    # Only now, or the run would queue another job for the step that this one is about to take.
    (mailbox.folder / "workers" / worker).touch()
    try:
        while not stop_asked.is_set() and time.monotonic() - idle_since < IDLE_SECONDS:
            if taken := taken or mailbox.take(worker):
                name, job = taken
                mailbox.post("ended", name, attempt_job(job, threads, remote=True))
                idle_since, taken = time.monotonic(), None
            else:
                time.sleep(_LOOK_SECONDS)
    except Stopped:
        end_worker()
