"""The versions and hardware that a step records, and a run's manifest."""

import functools
import platform
import re
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from damt_bench.base.context import available_cores

_PACKAGES = (
    "damt-bench",
    "torch",
    "numpy",
    "numba",
    "sentencepiece",
    "sacrebleu",
    "sacremoses",
    "transformers",
)


def describe_environment(neural: bool = True) -> dict[str, Any]:
    """Return the versions and the hardware. What only torch can tell needs `neural`."""
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    return {
        "versions": dict(_versions()),
        "hardware": {
            "system": platform.platform(),
            "processor": named[1] if named else platform.processor(),
            "cores": available_cores(),
            **(_accelerators() if neural else {}),
        },
    }


def distinct_environments(environments: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return each environment once. A step without torch describes only part of its machine."""

    def is_part_of(one: dict[str, Any], other: dict[str, Any]) -> bool:
        return all(facts.items() <= other.get(part, {}).items() for part, facts in one.items())

    kept: list[dict[str, Any]] = []
    for environment in environments:
        if not any(is_part_of(environment, other) for other in kept):
            kept = [other for other in kept if not is_part_of(other, environment)] + [environment]
    return kept


@functools.cache
def _versions() -> dict[str, str]:
    installed = {
        package: found.version
        for package in _PACKAGES
        if (found := next(iter(metadata.distributions(name=package)), None))
    }
    return {"python": platform.python_version(), **installed}


def _accelerators() -> dict[str, Any]:
    import torch

    from damt_bench.base.models.hardware import best_device, has_fast_bf16

    device = best_device().type
    count = torch.cuda.device_count() if device == "cuda" else 0
    gpus = [torch.cuda.get_device_name(number) for number in range(count)]
    return {"gpus": gpus, "fast_bf16": has_fast_bf16(device)}
