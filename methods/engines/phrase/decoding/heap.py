"""A binary heap for kernels, with the highest priority on top. The caller keeps its size."""

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.compiling import inlined, widen

Heap = NDArray[np.void]
Payload = tuple[int, int, int]
ITEM = np.dtype([("priority", "f8"), ("a", "i4"), ("b", "i4"), ("c", "i4")], align=True)


@inlined
def push(heap: Heap, size: int, priority: float, payload: Payload) -> int:
    """Add an item, and return the new size."""
    place = size
    while place > 0 and heap[(place - 1) >> 1].priority < priority:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    item = heap[place]
    item.priority = priority
    item.a, item.b, item.c = payload
    return size + 1


@inlined
def top(heap: Heap) -> tuple[int, int, int]:
    return widen(heap[0].a), widen(heap[0].b), widen(heap[0].c)


@inlined
def drop_top(heap: Heap, size: int) -> int:
    """Remove the top item, and return the new size."""
    size -= 1
    priority, place = heap[size].priority, 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        child += heap[child + 1].priority > heap[child].priority
        if heap[child].priority <= priority:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = heap[size]
    return size
