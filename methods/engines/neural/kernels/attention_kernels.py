"""Attention over unpadded sentences, compiled for the CPU.

On short sentences torch's kernels spend most of their time on padding and call overhead.
Arrays are tokens by heads by head width. `unit` is a tuple as long as a head is wide.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from damt_bench.methods.engines.neural.kernels.simd import add_scaled, dot, exp_of_negative

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Unit = tuple[int, ...]
_LOWEST = np.finfo(np.float32).min


class Heads(NamedTuple):
    queries: Floats
    keys: Floats
    values: Floats


class Spans(NamedTuple):
    """Where each sentence's queries, keys and attention weights begin."""

    queries: Indices
    keys: Indices
    weights: Indices
    causal: bool


@njit(inline="always", fastmath=True)
def _lower(scores: Floats, first: int, count: int, highest: np.float32) -> None:
    for j in range(first, first + count):
        scores[np.uint64(j)] -= highest


@njit(inline="always", fastmath=True)
def _exponentiate(scores: Floats, scale: np.float32) -> None:
    """Exponentiate many queries' scores at once, since one query's would not fill a vector."""
    for j in range(len(scores)):
        scores[j] = exp_of_negative(scores[j] * scale)


@njit(inline="always", fastmath=True)
def _share_of_one(weights: Floats, first: int, count: int) -> np.float32:
    total = np.float32(0)
    for j in range(first, first + count):
        total += weights[np.uint64(j)]
    return np.float32(1) / total


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def attend_forward(heads: Heads, spans: Spans, unit: Unit) -> tuple[Floats, Floats]:
    """Return the attended values, and the weights that the backward pass needs."""
    queries, keys, values = heads
    scale = np.float32(len(unit) ** -0.5)
    output = np.zeros_like(queries)
    weights = np.empty(spans.weights[-1] * queries.shape[1], np.float32)
    for sentence in range(len(spans.queries) - 1):
        place = spans.weights[sentence] * queries.shape[1]
        first, last = spans.keys[sentence], spans.keys[sentence + 1]
        for head in range(queries.shape[1]):
            end = place
            for i in range(spans.queries[sentence], spans.queries[sentence + 1]):
                count, highest = (i + 1 if spans.causal else last) - first, _LOWEST
                for j in range(count):
                    weights[np.uint64(end + j)] = score = dot(
                        queries, i, keys, first + j, head, unit
                    )
                    highest = max(highest, score)
                _lower(weights, end, count, highest)
                end += count
            _exponentiate(weights[place:end], scale)
            for i in range(spans.queries[sentence], spans.queries[sentence + 1]):
                count = (i + 1 if spans.causal else last) - first
                share = _share_of_one(weights, place, count)
                for j in range(first, first + count):
                    weights[np.uint64(place)] = weight = weights[np.uint64(place)] * share
                    add_scaled(output, i, values, j, head, weight, unit)
                    place += 1
    return output, weights


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def attend_backward(
    heads: Heads, spans: Spans, weights: Floats, output: Floats, gradient: Floats, unit: Unit
) -> Heads:
    queries, keys, values = heads
    scale = np.float32(len(unit) ** -0.5)
    to_queries, to_keys, to_values = (
        np.zeros_like(queries),
        np.zeros_like(keys),
        np.zeros_like(keys),
    )
    for sentence in range(len(spans.queries) - 1):
        place = spans.weights[sentence] * queries.shape[1]
        first, last = spans.keys[sentence], spans.keys[sentence + 1]
        for head in range(queries.shape[1]):
            for i in range(spans.queries[sentence], spans.queries[sentence + 1]):
                mean = dot(gradient, i, output, i, head, unit)
                for j in range(first, i + 1 if spans.causal else last):
                    weight = weights[np.uint64(place)]
                    to_score = weight * (dot(gradient, i, values, j, head, unit) - mean) * scale
                    add_scaled(to_values, j, gradient, i, head, weight, unit)
                    add_scaled(to_keys, j, queries, i, head, to_score, unit)
                    add_scaled(to_queries, i, keys, j, head, to_score, unit)
                    place += 1
    return Heads(to_queries, to_keys, to_values)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def attend_listed(
    heads: Heads, slots: Indices, counts: Indices, unit: Unit, bias: Floats | None = None
) -> Floats:
    """Query `i` attends to the keys numbered `slots[i, :counts[i]]`. Filler gets zeros.

    `bias` is heads by places in a row of `slots`, and is added to the scaled products.
    """
    queries, keys, values = heads
    scale = np.float32(len(unit) ** -0.5)
    output = np.zeros_like(queries)
    head_count = queries.shape[1]
    weights, shares = (
        np.empty(slots.shape[1] * head_count, np.float32),
        np.empty(head_count, np.float32),
    )
    for i in range(len(counts)):
        count = counts[i]
        # Tokens lie far apart, and a token's heads together. So each token is visited once.
        for j in range(count):
            for head in range(head_count):
                score = dot(queries, i, keys, slots[i, j], head, unit)
                if bias is not None:
                    score += bias[head, j] / scale
                weights[np.uint64(head * count + j)] = score
        for head in range(head_count):
            highest = _LOWEST
            for j in range(head * count, (head + 1) * count):
                highest = max(highest, weights[np.uint64(j)])
            _lower(weights, head * count, count, highest)
        _exponentiate(weights[: count * head_count], scale)
        for head in range(head_count):
            shares[head] = _share_of_one(weights, head * count, count)
        for j in range(count):
            for head in range(head_count):
                weight = weights[np.uint64(head * count + j)] * shares[head]
                add_scaled(output, i, values, slots[i, j], head, weight, unit)
    return output
