"""From `--executor`, `--executor-option` and `--jobs` to an executor."""

import shutil
import socket
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from damt_bench.base.context import available_cores
from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.extras import require_extra
from damt_bench.base.options import Options, checked
from damt_bench.execution.claims import Claim
from damt_bench.execution.executors.cluster_options import RayOptions, SlurmOptions
from damt_bench.execution.executors.devices import Device, visible_gpus, why_no_gpu
from damt_bench.execution.executors.executor import CLUSTER_SLOTS, Executor, InProcessExecutor
from damt_bench.execution.executors.local import LocalExecutor, default_slots
from damt_bench.methods.core.step import Step, ancestry

_OPTIONS: dict[str, type[Options]] = {"local": Options, "ray": RayOptions, "slurm": SlurmOptions}
_PACKAGES = {"ray": "ray", "slurm": "submitit"}


class Placement:
    """Where steps run. It is no part of any step's key."""

    def __init__(
        self,
        executor: str = "local",
        jobs: int | None = None,
        options: Mapping[str, Any] | None = None,
        device: str = "auto",
    ) -> None:
        """`jobs` is the number of steps at once. 0 runs them in this process."""
        if executor not in _OPTIONS:
            raise unknown_name("executor", executor, _OPTIONS)
        if options and executor == "local":
            raise InputError("--executor-option needs --executor ray or --executor slurm.")
        if jobs is not None and jobs < (0 if executor == "local" else 1):
            raise InputError(f"--jobs cannot be {jobs} with --executor {executor}. Give 1 or more.")
        if device not in get_args(Device):
            raise unknown_name("device", device, get_args(Device))
        self.executor, self.jobs, self.device = executor, jobs, device
        options = dict(options or {})
        if device != "auto" and executor != "local":
            gpus = options.setdefault("gpus", int(device == "cuda"))
            if (str(gpus) in ("0", "0.0")) != (device == "cpu"):
                raise InputError(f"--device {device} contradicts gpus={gpus}. Leave one out.")
        self.options = checked(_OPTIONS[executor], options)
        if device == "cuda" and self._is_here and not visible_gpus():
            cause = why_no_gpu() or "torch sees no GPU here."
            raise InputError(f"--device cuda cannot be used. {cause} Or give --device cpu.")

    @property
    def gpus(self) -> list[str]:
        """The GPUs of this machine that steps may use."""
        return [] if self.device == "cpu" else visible_gpus()

    def description(self) -> str:
        """Return a line on where neural steps will run, for the start of a run."""
        if not self._is_here:
            asked = {"auto": "GPUs if it has any", "cpu": "processors", "cuda": "GPUs"}
            return f"Device: the cluster's {asked[self.device]}."
        if gpus := self.gpus:
            return f"Device: cuda, {len(gpus)} GPU{'s' * (len(gpus) > 1)}."
        cores, cause = available_cores(), "" if self.device == "cpu" else why_no_gpu()
        return f"Device: cpu, {cores} core{'s' * (cores > 1)}. {cause}".strip()

    @property
    def _is_here(self) -> bool:
        if isinstance(self.options, RayOptions):
            return self.options.cluster is None
        return self.executor == "local"

    @property
    def slots(self) -> int:
        if self.jobs is not None:
            return max(self.jobs, 1)
        return default_slots(self.gpus) if self._is_here else CLUSTER_SLOTS

    @property
    def place(self) -> str:
        """A name that is equal wherever a step can be expected to take equally long."""
        if self._is_here:
            return socket.gethostname() + " without its GPU" * (self.gpus != visible_gpus())
        return self.executor + self.options.model_dump_json(exclude={"time", "memory", "account"})

    def check(self, steps: Sequence[Step[Any]]) -> None:
        """Refuse, before any work, what cannot run here."""
        if self.executor == "local":
            return
        require_extra(self.executor, f"--executor {self.executor}", _PACKAGES[self.executor])
        if self.executor == "slurm" and not shutil.which("sbatch"):
            raise InputError(
                "--executor slurm needs Slurm's `sbatch`, which is not on the PATH. "
                "Run this on the cluster's login node."
            )
        if _names_a_script(steps):
            raise InputError(
                "A cluster cannot run a method that a script or notebook defines. "
                "Move it to a file, and give that as a plugin."
            )

    def open(self, steps: Sequence[Step[Any]], claim: Claim) -> Executor:
        if not steps or self.jobs == 0 or _names_a_script(steps):
            return InProcessExecutor()
        if isinstance(self.options, RayOptions):
            from damt_bench.execution.executors.ray_executor import RayExecutor

            return RayExecutor(self.options, self.jobs)
        if isinstance(self.options, SlurmOptions):
            from damt_bench.execution.executors.slurm_executor import SlurmExecutor

            return SlurmExecutor(self.options, self.slots, claim.cache / "slurm" / claim.name)
        return LocalExecutor(self.jobs, self.gpus)


def _names_a_script(steps: Sequence[Step[Any]]) -> bool:
    """Return whether a step uses code of a script or notebook, which no worker can import."""
    return any("__main__" in step.modules for step in ancestry(steps))
