"""The device, the precision and the threads that neural work runs on."""

import functools
import gc
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from damt_bench.base.context import running_context, step_context
from damt_bench.base.options import Precision

Item = TypeVar("Item")
Result = TypeVar("Result")


def best_device() -> torch.device:
    context = running_context()
    if (context and context.cpu_only) or not torch.cuda.is_available():
        return torch.device("cpu")
    # On Hopper and later cards torch prefers cuDNN's attention, which builds a plan for each new
    # shape. Nearly every batch of ours has one. This reaches every backbone.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device("cuda")


def is_out_of_memory(error: Exception) -> bool:
    """On the CPU, torch raises a plain RuntimeError."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        sign in str(error) for sign in ("can't allocate memory", "_ALLOC_FAILED")
    )


def unless_out_of_memory(work: Callable[[], Result]) -> Result | None:
    """By the time that it gives None, the failed attempt's tensors are free."""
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
    # AVX-512 BF16 pays on AMD, which alone has SSE4a. Intel's has half the rate of its fp32.
    return bool(features.get("amx-bf16") or (features.get("avx512bf16") and features.get("sse4a")))


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    enabled = has_fast_bf16(device.type) if precision == "auto" else precision == "bf16"
    # Threads share and clear the cache of cast weights, so their timing would decide whether
    # a weight's gradients are summed before rounding or after.
    cached = not torch.is_grad_enabled()
    return torch.autocast(device.type, torch.bfloat16, enabled, cache_enabled=cached)


def new_shapes_are_slow(device: torch.device) -> bool:
    """In bf16 on a CPU, oneDNN compiles each shape of product, at the cost of about twenty."""
    return device.type == "cpu" and torch.is_autocast_enabled("cpu")


def zero_padded(rows: Tensor) -> Tensor:
    """A vector with zeros added to reach one of a few lengths, where that pays."""
    if not new_shapes_are_slow(rows.device):
        return rows
    step = max(16, 2 ** len(rows).bit_length() // 32)
    return torch.nn.functional.pad(rows, (0, -len(rows) % step))


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy an array over without making the host wait for the device."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


class Threads:
    """Runs independent pieces of work, and gives their results in order."""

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
