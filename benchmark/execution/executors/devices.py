"""This machine's GPUs, as far as torch can use them."""

import os
import warnings
from typing import Literal

Device = Literal["auto", "cpu", "cuda"]


def visible_gpus() -> list[str]:
    """Return the names, for CUDA_VISIBLE_DEVICES, of the cards that torch can compute on."""
    import torch

    from damt_bench.base.models.hardware import why_card_is_unusable

    with warnings.catch_warnings(action="ignore"):  # `why_no_gpu` says it in a line.
        # torch also counts the cards whose driver it cannot use.
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        usable = [number for number in range(count) if not why_card_is_unusable(number)]
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    return [listed.split(",")[number] if listed else str(number) for number in usable]


def why_no_gpu() -> str:
    """Return why this machine's GPU cannot be used, or nothing if it can or there is none."""
    import torch

    from damt_bench.base.models.hardware import why_card_is_unusable

    with warnings.catch_warnings(action="ignore"):
        if not torch.cuda.device_count() or visible_gpus():
            return ""
        if torch.cuda.is_available():
            return why_card_is_unusable()
    return (
        f"This machine has a GPU, but its driver cannot run torch {torch.__version__}, which is "
        f"built for CUDA {torch.version.cuda}. Update the driver, or install a torch for an "
        "older CUDA."
    )
