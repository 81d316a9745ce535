"""Paths through a narrow band of the grid of source and target positions.

A path goes from (0, 0) to the two texts' lengths, and a step of shape (a, b) takes a source and
b target sentences. Cells are indexed by their diagonal, the sum of the two positions, so the band
is equally wide everywhere, along a long omission too.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from damt_bench.datasets.harvesting.aligning.sentence_vectors import Floats, Integers, unit

_ONE_OR_NONE = np.array([(1, 0), (0, 1), (1, 1)])
_WHOLE_GRID_UP_TO = 256
_GUIDE_RADIUS = 32
_DIAGONALS_AT_ONCE = 64


@dataclass(frozen=True)
class Band:
    """The cells around a path, to which a search is confined."""

    lowest: Integers
    """The source position of each diagonal's first cell."""
    width: int
    end: tuple[int, int]

    @classmethod
    def around(cls, path: Integers, radius: int) -> "Band":
        sources, targets = path[-1].tolist()
        middle = np.interp(np.arange(sources + targets + 1), path.sum(axis=1), path[:, 0])
        return cls(middle.astype(np.int64) - radius, 2 * radius + 1, (sources, targets))

    def stretches(self) -> list[slice]:
        starts = range(0, len(self.lowest), _DIAGONALS_AT_ONCE)
        return [slice(start, start + _DIAGONALS_AT_ONCE) for start in starts]

    def cells(self, stretch: slice) -> tuple[Integers, Integers]:
        """Return each cell's source and target position. Some are off the grid."""
        lowest = self.lowest[stretch, None]
        source = lowest + np.arange(self.width)
        return source, stretch.start + np.arange(len(lowest))[:, None] - source

    def best_path(self, scores: Floats, shapes: Integers) -> tuple[Integers, NDArray[np.float64]]:
        """Return the best path's positions, and each step's probability among all paths.

        `scores` has the log weight of the step that ends in a cell: diagonals × width × shapes.
        """
        last = self.end[0] - self.lowest[-1]
        before, taken = _forward(scores, shapes, self.lowest)
        after = _backward(scores, shapes, self.lowest, last)
        path, logs = [self.end], []
        while path[-1] != (0, 0):
            cell = self._cell(*path[-1])
            shape = taken[cell]
            path.append((path[-1][0] - shapes[shape, 0], path[-1][1] - shapes[shape, 1]))
            logs.append(before[self._cell(*path[-1])] + scores[cell][shape] + after[cell])
        return np.array(path[::-1]), np.exp(np.array(logs[::-1]) - before[-1, last])

    def _cell(self, source: int, target: int) -> tuple[int, int]:
        return source + target, source - self.lowest[source + target]


def rough_path(source: Floats, target: Floats) -> Integers:
    """Return a path through the most similar sentences, from coarse to fine as in Vecalign."""
    end = len(source), len(target)
    if sum(end) <= _WHOLE_GRID_UP_TO:
        band = Band.around(np.array([(0, 0), end]), min(end))
    else:
        coarse = rough_path(_halved(source), _halved(target))
        band = Band.around(np.minimum(2 * coarse, end), _GUIDE_RADIUS)
    source, target = unit(source - source.mean(axis=0)), unit(target - target.mean(axis=0))
    scores = np.zeros((len(band.lowest), band.width, len(_ONE_OR_NONE)), np.float32)
    for stretch in band.stretches():
        rows, columns = band.cells(stretch)
        sources = source.take(rows - 1, axis=0, mode="clip")  # diagonals × width × dimensions
        targets = target.take(columns - 1, axis=0, mode="clip")
        # Cubed, one real match outweighs a run of chance ones.
        scores[stretch, :, -1] = np.einsum("dwv,dwv->dw", sources, targets).clip(0.01) ** 3
    return band.best_path(scores, _ONE_OR_NONE)[0]


def _halved(vectors: Floats) -> Floats:
    return unit(np.add.reduceat(vectors, np.arange(0, len(vectors), 2)))


@njit(cache=True)
def _forward(
    scores: Floats, shapes: Integers, lowest: Integers
) -> tuple[NDArray[np.float64], NDArray[np.int8]]:
    """Return the log weight of all paths to each cell, and the last step of the best one."""
    diagonals, width, _ = scores.shape
    total = np.full((diagonals, width), -np.inf)
    total[0, -lowest[0]] = 0
    best, taken = total.copy(), np.zeros((diagonals, width), np.int8)
    for diagonal in range(1, diagonals):
        for cell in range(width):
            for shape in range(len(shapes)):
                earlier, start = _origin(diagonal, cell, shapes[shape], lowest)
                if earlier >= 0 and 0 <= start < width and best[earlier, start] > -np.inf:
                    score = scores[diagonal, cell, shape]
                    incoming = total[earlier, start] + score
                    total[diagonal, cell] = np.logaddexp(total[diagonal, cell], incoming)
                    if best[earlier, start] + score > best[diagonal, cell]:
                        best[diagonal, cell] = best[earlier, start] + score
                        taken[diagonal, cell] = shape
    return total, taken


@njit(cache=True)
def _backward(scores: Floats, shapes: Integers, lowest: Integers, last: int) -> NDArray[np.float64]:
    """Return the log weight of all paths from each cell to the end."""
    diagonals, width, _ = scores.shape
    total = np.full((diagonals, width), -np.inf)
    total[-1, last] = 0
    for diagonal in range(diagonals - 1, 0, -1):
        for cell in range(width):
            for shape in range(len(shapes)):
                earlier, start = _origin(diagonal, cell, shapes[shape], lowest)
                if earlier >= 0 and 0 <= start < width:
                    outgoing = total[diagonal, cell] + scores[diagonal, cell, shape]
                    total[earlier, start] = np.logaddexp(total[earlier, start], outgoing)
    return total


@njit(cache=True)
def _origin(diagonal: int, cell: int, shape: Integers, lowest: Integers) -> tuple[int, int]:
    earlier = diagonal - shape[0] - shape[1]
    return earlier, lowest[diagonal] + cell - shape[0] - lowest[max(earlier, 0)]
