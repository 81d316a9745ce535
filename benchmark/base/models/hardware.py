"""The device, the precision and the threads that neural work runs on."""

import functools
import gc
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from damt_bench.base.context import running_context, step_context
from damt_bench.base.options import SearchPrecision

Item = TypeVar("Item")
Result = TypeVar("Result")


def best_device() -> torch.device:
    """Return the GPU if the step may use one and torch can, and otherwise the CPU."""
    context = running_context()
    if (context and context.cpu_only) or not torch.cuda.is_available():
        return torch.device("cpu")
    if reason := why_card_is_unusable():
        step_context().warn(reason)
        return torch.device("cpu")
    # On Hopper and later cards torch prefers cuDNN's attention, which builds a plan for each new
    # shape. Nearly every batch of ours has one. This reaches every backbone.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda")


def why_card_is_unusable(number: int = 0) -> str:
    """Return a sentence if torch has no kernels for this GPU, though it says that CUDA works."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built:  # It is a build for ROCm.
        return ""
    card = torch.cuda.get_device_capability(number)
    for kind, major, minor in built:
        # Machine code runs within its generation, and PTX on any later card too.
        if (int(major), int(minor)) <= card and (kind == "compute" or int(major) == card[0]):
            return ""
    is_old = all(card[0] <= int(major) for _, major, _ in built)
    cure = (
        "pip install --force-reinstall torch --index-url https://download.pytorch.org/whl/cu126"
        if is_old
        else "install a torch for a newer CUDA"
    )
    return (
        f"torch {torch.__version__} has no kernels for the {torch.cuda.get_device_name(number)} "
        f"(compute capability {card[0]}.{card[1]}), so that GPU is not used. To use it: {cure}"
    )


def is_out_of_memory(error: Exception) -> bool:
    """Return whether memory ran out. The CPU, CUDA's runtime and cuBLAS say so only in words."""
    signs = ("can't allocate memory", "error: out of memory", "_ALLOC_FAILED")
    is_typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return is_typed or any(sign in str(error) for sign in signs)


def unless_out_of_memory(work: Callable[[], Result]) -> Result | None:
    """Return the result, or None if memory ran out. The attempt's tensors are then free."""
    try:
        return work()
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
    gc.collect()
    return None


@functools.cache
def has_fast_bf16(device_type: str) -> bool:
    if device_type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = get_host_cpu_features()
    # AVX-512 BF16 pays on AMD, which alone has SSE4a. On Intel's Emerald Rapids without AMX, it
    # has 50 to 65% of the rate of fp32.
    return bool(features.get("amx-bf16") or (features.get("avx512bf16") and features.get("sse4a")))


def autocast(device: torch.device, precision: SearchPrecision) -> torch.autocast:
    enabled = has_fast_bf16(device.type) if precision == "auto" else precision == "bf16"
    # Threads share and clear the cache of cast weights, so their timing would decide whether
    # a weight's gradients are summed before rounding or after.
    cached = not torch.is_grad_enabled()
    return torch.autocast(device.type, torch.bfloat16, enabled, cache_enabled=cached)


def new_shapes_are_slow(device: torch.device) -> bool:
    """Return whether oneDNN compiles each new shape of product, which takes as long as twenty."""
    return device.type == "cpu" and torch.is_autocast_enabled("cpu")


def zero_padded(rows: Tensor) -> Tensor:
    """Return the vector with zeros added to reach one of a few lengths, where that pays."""
    if not new_shapes_are_slow(rows.device):
        return rows
    step = max(16, 2 ** len(rows).bit_length() // 32)
    return torch.nn.functional.pad(rows, (0, -len(rows) % step))


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy an array over without making the host wait for the device."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


class Threads:
    """A runner of independent pieces of work, which gives their results in order."""

    def __init__(self, pool: ThreadPoolExecutor | None = None) -> None:
        self._pool = pool

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return self._pool.map(work, items) if self._pool else map(work, items)


@contextmanager
def threads_for(device: torch.device, shares_threads: bool) -> Iterator[Threads]:
    """Use the step's cores.

    A small model scales better with a thread for each micro-batch than with threads inside
    each operation, and its results then do not depend on the number of cores.
    """
    threads, before = step_context().threads, torch.get_num_threads()
    side_by_side = shares_threads and device.type == "cpu"
    torch.set_num_threads(1 if side_by_side else threads)
    pool = None
    if side_by_side and threads > 1:
        pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield Threads(pool)
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)
