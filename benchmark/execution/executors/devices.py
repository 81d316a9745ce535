"""This machine's GPUs, as far as torch can use them."""

import os
import warnings
from typing import Literal

Device = Literal["auto", "cpu", "cuda"]


def visible_gpus() -> list[str]:
    """Their names in CUDA_VISIBLE_DEVICES. torch also counts those whose driver it cannot use."""
    import torch

    with warnings.catch_warnings(action="ignore"):  # `why_no_gpu` says it in a line.
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return listed.split(",")[:count] if listed else [str(number) for number in range(count)]


def why_no_gpu() -> str:
    """Blank where there is simply none."""
    import torch

    with warnings.catch_warnings(action="ignore"):
        if torch.cuda.is_available() or not torch.cuda.device_count():
            return ""
    return (
        f"This machine has a GPU, but its driver cannot run torch {torch.__version__}, which is "
        f"built for CUDA {torch.version.cuda}. Update the driver, or install a torch for an "
        "older CUDA."
    )
