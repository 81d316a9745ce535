"""The device, the precision and the threads that neural work runs on."""

import functools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from damt_bench.methods.engines.context import step_context
from damt_bench.methods.engines.neural.settings import Precision

Item = TypeVar("Item")
Result = TypeVar("Result")


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@functools.cache
def has_fast_bf16(device_type: str) -> bool:
    if device_type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def autocast(device: torch.device, precision: Precision) -> torch.autocast:
    enabled = has_fast_bf16(device.type) if precision == "auto" else precision == "bf16"
    return torch.autocast(device.type, torch.bfloat16, enabled)


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy an array over without making the host wait for the device."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor if device.type == "cpu" else tensor.pin_memory().to(device, non_blocking=True)


class Lanes:
    """Runs independent pieces of work, and gives their results in order."""

    def __init__(self, pool: ThreadPoolExecutor | None = None) -> None:
        self._pool = pool

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        return self._pool.map(work, items) if self._pool else map(work, items)


@contextmanager
def lanes_for(device: torch.device, shares_threads: bool) -> Iterator[Lanes]:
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
        yield Lanes(pool)
    finally:
        if pool:
            pool.shutdown(cancel_futures=True)
        torch.set_num_threads(before)
