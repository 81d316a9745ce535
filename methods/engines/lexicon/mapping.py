"""Mapping one language's word vectors onto another's (Conneau et al. 2018)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
Pairs = NDArray[np.int64]
"""A row for each pair of words: its row among the source's vectors, and among the target's."""

_FREQUENT = 15_000
_BLOCK_CELLS = 2**24


def centred(vectors: Matrix) -> Matrix:
    """Return the vectors centred on their mean, and scaled to unit length."""
    unit = _unit(vectors)
    return _unit(unit - unit.mean(axis=0))


def procrustes(source: Matrix, target: Matrix) -> Matrix:
    """Return the orthogonal W that brings `source @ W` closest to `target`."""
    left, _, right = np.linalg.svd(source.T @ target)
    rotation: Matrix = left @ right
    return rotation


def mutual_neighbours(source: Matrix, target: Matrix, neighbours: int) -> tuple[Pairs, Matrix]:
    """Return the pairs of unit vectors that are each other's best by CSLS, with their scores."""
    source_crowding = _crowding(source, target, neighbours)
    target_crowding = _crowding(target, source, neighbours)
    forward, backward = (
        _best(source, target, target_crowding),
        _best(target, source, source_crowding),
    )
    lefts = np.flatnonzero(backward[forward] == np.arange(len(source)))
    rights = forward[lefts]
    cosines = (source[lefts] * target[rights]).sum(axis=1)
    scores = 2 * cosines - source_crowding[lefts] - target_crowding[rights]
    return np.column_stack([lefts, rights]), scores


def match(
    source: Matrix, target: Matrix, seeds: Pairs, refinements: int, neighbours: int
) -> tuple[Pairs, Matrix]:
    """Rotate by the seeds, and again by the frequent words that then match. Then match all."""
    source, target = centred(source), centred(target)
    rotation = procrustes(source[seeds[:, 0]], target[seeds[:, 1]])
    for _ in range(refinements):
        pairs, _ = mutual_neighbours(source[:_FREQUENT] @ rotation, target[:_FREQUENT], neighbours)
        rotation = procrustes(source[pairs[:, 0]], target[pairs[:, 1]])
    return mutual_neighbours(source @ rotation, target, neighbours)


def _unit(vectors: Matrix) -> Matrix:
    unit: Matrix = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
    return unit


def _cosines(asking: Matrix, asked: Matrix) -> Iterator[Matrix]:
    """Yield the cosines a few rows at a time, since the whole table may not fit in memory."""
    rows = max(1, _BLOCK_CELLS // len(asked))
    return (asking[first : first + rows] @ asked.T for first in range(0, len(asking), rows))


def _crowding(asking: Matrix, asked: Matrix, neighbours: int) -> Matrix:
    """Return the mean cosine of each vector with its nearest in the other language."""
    count = min(neighbours, len(asked))
    nearest = (np.partition(block, -count)[:, -count:] for block in _cosines(asking, asked))
    return np.concatenate([block.mean(axis=1) for block in nearest])


def _best(asking: Matrix, asked: Matrix, crowding: Matrix) -> NDArray[np.int64]:
    return np.concatenate([(2 * b - crowding).argmax(axis=1) for b in _cosines(asking, asked)])
