"""Decides what `precision = auto` means, before any step has a key."""

from typing import Literal

from damt_bench.base.models.hardware import has_fast_bf16
from damt_bench.execution.executors.cluster_options import RayOptions, SlurmOptions
from damt_bench.execution.executors.placement import Placement


def precision_at(placement: Placement) -> Literal["bf16", "fp32"]:
    """Return the fast precision. A cluster's GPUs are assumed to have bf16."""
    fast = _has_remote_gpus(placement) or has_fast_bf16("cuda" if placement.gpus else "cpu")
    return "bf16" if fast else "fp32"


def _has_remote_gpus(placement: Placement) -> bool:
    options = placement.options
    if isinstance(options, SlurmOptions):
        if options.gpus is not None:
            return options.gpus != "0"
        placement.check([])
        from damt_bench.execution.executors.slurm_cluster import Partition

        return Partition.named(options.partition).has_gpus
    if isinstance(options, RayOptions) and options.cluster:
        if options.gpus is not None:
            return options.gpus > 0
        placement.check([])
        from damt_bench.execution.executors.ray_session import ray_session

        with ray_session(options.cluster, cpus=0, gpus=0):
            import ray

            return bool(ray.cluster_resources().get("GPU"))
    return False
