"""The versions and hardware that a run's manifest records."""

import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

from damt_bench.methods.engines.context import available_cores
from damt_bench.methods.engines.neural.hardware import best_device, has_fast_bf16

_PACKAGES = ("damt-bench", "torch", "numpy", "numba", "sentencepiece", "sacrebleu", "sacremoses")


def describe_environment() -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    gpus = [torch.cuda.get_device_name(number) for number in range(torch.cuda.device_count())]
    return {
        "versions": {
            "python": platform.python_version(),
            **{package: metadata.version(package) for package in _PACKAGES},
        },
        "hardware": {
            "system": platform.platform(),
            "processor": named[1] if named else platform.processor(),
            "cores": available_cores(),
            "gpus": gpus,
            "fast_bf16": has_fast_bf16(best_device().type),
        },
    }
