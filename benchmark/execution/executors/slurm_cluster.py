"""Submitting, watching and cancelling Slurm jobs."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import submitit
from submitit.core.utils import FailedJobError, FailedSubmissionError

from damt_bench.base.errors import InputError
from damt_bench.execution.executors.cluster_options import SlurmOptions
from damt_bench.execution.executors.mailbox import Mailbox, serve
from damt_bench.execution.executors.process import WORKER_ENVIRONMENT

_NAME = "damt-bench"
_USUAL_CPUS = 4
# Slurm sets these in a job. The exceptions are the user's, and say how to reach the cluster.
_OF_A_JOB = re.compile(r"SLURM_(?!(CONF|CONF_SERVER|CLUSTERS|JWT)$)|SLURMD_|SRUN_|SUBMITIT_")
_ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}


@dataclass(frozen=True)
class JobState:
    name: str
    reason: str = ""

    @property
    def ended(self) -> bool:
        return self.name in _ENDED


def _slurm(*command: str) -> subprocess.CompletedProcess[str]:
    # The user's defaults for these commands must not filter what they list.
    prefixes = ("SQUEUE_", "SINFO_", "SCANCEL_")
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(prefixes)
    }
    # In a group of its own, a Ctrl-C does not cut it short.
    return subprocess.run(
        command, capture_output=True, text=True, check=False, env=environment, process_group=0
    )


def job_states() -> dict[str, JobState] | None:
    """Return our jobs that Slurm remembers, or None if it does not answer.

    submitit's own states come from `sacct`, which needs accounting and lags by minutes.
    """
    listed = _slurm("squeue", "--me", "--all", "-h", "-t", "all", "-n", _NAME, "-o", "%i|%T|%r")
    if listed.returncode:
        return None
    rows = (line.split("|", 2) for line in listed.stdout.splitlines())
    return {row[0]: JobState(*row[1:]) for row in rows if len(row) == 3}


def cancel(jobs: Iterable[str]) -> None:
    if listed := list(jobs):
        _slurm("scancel", *listed)


@dataclass(frozen=True)
class Partition:
    least_cpus: int
    has_gpus: bool

    @classmethod
    def named(cls, names: str | None) -> "Partition":
        """Describe the partitions of these names, joined by commas, or the cluster's default."""
        listed = _slurm("sinfo", "--all", "--exact", "-h", "-o", "%P|%c|%G")
        if listed.returncode:
            raise InputError(f"Slurm does not answer: {listed.stderr.strip()}")
        rows = [line.split("|") for line in listed.stdout.splitlines() if line.count("|") == 2]
        wanted = (names or os.environ.get("SBATCH_PARTITION", "")).split(",")
        nodes = [
            (int(re.sub(r"\D", "", cpus) or 1), "gpu" in resources)
            for name, cpus, resources in rows
            if name.removesuffix("*") in wanted or (wanted == [""] and name.endswith("*"))
        ]
        if not nodes:
            valid = ", ".join(dict.fromkeys(row[0].removesuffix("*") for row in rows))
            which = f"partition {names!r}" if names else "default partition"
            raise InputError(
                f"Slurm has no {which}. Give --executor-option partition=NAME, of: {valid}."
            )
        return cls(min(cpus for cpus, _ in nodes), any(has_gpus for _, has_gpus in nodes))


class _Sbatch(submitit.SlurmExecutor):  # type: ignore[misc, unused-ignore]
    """submitit's executor, which passes on nothing of a job that this run is itself in."""

    def _make_submission_command(self, submission_file_path: Path) -> list[str]:
        # submitit's own `clean_env` drops SLURM_CONF too, and changes all threads' environment.
        inherited = [name for name in os.environ if _OF_A_JOB.match(name)]
        unset = [argument for name in inherited for argument in ("-u", name)]
        return ["env", *unset, *super()._make_submission_command(submission_file_path)]


class Submitter:
    """A source of Slurm jobs of one shape, each of which serves a mailbox."""

    def __init__(self, options: SlurmOptions, partition: str | None, gpus: str, logs: Path) -> None:
        self._logs = logs
        self._cpus = options.cpus or min(_USUAL_CPUS, Partition.named(partition).least_cpus)
        self._executor = _Sbatch(logs)
        self._executor.update_parameters(
            job_name=_NAME,
            partition=partition,
            time=options.time,
            cpus_per_task=self._cpus,
            gres=None if gpus == "0" else f"gpu:{gpus}",
            mem=options.memory,
            account=options.account,
            qos=options.qos,
            constraint=options.constraint,
            wckey=None,
            stderr_to_stdout=True,
            # Slurm's SIGTERM makes a step save, and the run then queues it again itself, which
            # also works where pre-emption cancels jobs.
            signal_delay_s=0,
            additional_parameters={"no_requeue": True},
            srun_args=[f"--cpus-per-task={self._cpus}"],
            setup=[
                f"export {name}={shlex.quote(os.environ.get(name, value))}"
                for name, value in WORKER_ENVIRONMENT.items()
            ],
        )

    def submit(self, mailbox: Mailbox) -> str:
        try:
            return str(self._executor.submit(serve, mailbox, self._cpus).job_id)
        except (FailedJobError, FailedSubmissionError) as error:
            raise InputError(
                f"Slurm refused a job: {' '.join(str(error).split())}. Check --executor-option."
            ) from None

    def log_path(self, job: str) -> Path:
        return self._logs / f"{job}_0_log.out"
