"""How the engine's loops are compiled, and spread over threads.

numba's cache notices changes only in a kernel's own file. After editing a function that kernels
in other files call, the n-gram queries included, delete this folder's `__pycache__`.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# Without numba's runtime a kernel cannot allocate, but nor does it count references to its
# arrays, which would be most of the cost of a call and make the threads contend.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}

# numba's `int` keeps 32 bits as they are, and compiles a function again for each mix of widths.
widen = cast(Callable[[Any], int], np.int64)


def kernel(function: Function) -> Function:
    """Compile a function that works in arrays which its caller provides."""
    return cast(Function, njit(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a `kernel` that only other kernels call, and that is inlined into them."""
    options = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, njit(**options)(function))


def in_threads(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    if threads == 1:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def shares(count: int, threads: int) -> list[tuple[int, int]]:
    """Cut `range(count)` into a run for each thread."""
    return list(pairwise(np.linspace(0, count, threads + 1).astype(int).tolist()))
