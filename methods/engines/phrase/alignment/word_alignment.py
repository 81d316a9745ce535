"""Word alignment: both directions of IBM model 2, joined by grow-diag-final-and."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.alignment.ibm2 import UNALIGNED, best_links
from damt_bench.methods.engines.phrase.array_folder import load_arrays, save_arrays
from damt_bench.methods.engines.phrase.compiling import inlined, kernel, widen
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText


@dataclass(frozen=True, eq=False)
class WordAlignment:
    """Sentence pairs with their links. Pair n has `positions[offsets[n]:offsets[n + 1]]`."""

    source: TokenisedText
    target: TokenisedText
    positions: NDArray[np.int32]
    """A row for each link: its position in the source sentence, and in the target sentence."""
    offsets: NDArray[np.int64]

    @classmethod
    def of(
        cls, source: TokenisedText, target: TokenisedText, links: Iterable[list[tuple[int, int]]]
    ) -> "WordAlignment":
        """Make an alignment from links that were found elsewhere."""
        lists = list(links)
        positions = np.array([link for each in lists for link in each], np.int32).reshape(-1, 2)
        sizes = [len(each) for each in lists]
        lengths = np.column_stack([source.lengths, target.lengths])
        if ((positions < 0) | (positions >= np.repeat(lengths, sizes, axis=0))).any():
            raise ValueError("A link points outside its sentence.")
        return cls(source, target, positions, np.cumsum([0, *sizes]))

    def __len__(self) -> int:
        return len(self.source)

    def links(self, pair: int) -> list[tuple[int, int]]:
        rows = self.positions[self.offsets[pair] : self.offsets[pair + 1]]
        return [(source, target) for source, target in rows.tolist()]

    def part(self, start: int, stop: int) -> "WordAlignment":
        offsets = self.offsets[start : stop + 1]
        return WordAlignment(
            self.source.part(start, stop),
            self.target.part(start, stop),
            self.positions[offsets[0] : offsets[-1]],
            offsets - offsets[0],
        )

    def save(self, folder: Path) -> None:
        save_arrays(folder, positions=self.positions, offsets=self.offsets)
        self.source.save(folder / "source")
        self.target.save(folder / "target")

    @classmethod
    def load(cls, folder: Path) -> "WordAlignment":
        source, target = (
            TokenisedText.load(folder / "source"),
            TokenisedText.load(folder / "target"),
        )
        return cls(source, target, **load_arrays(folder))


def align(source: TokenisedText, target: TokenisedText, threads: int = 1) -> WordAlignment:
    if len(source) != len(target):
        raise ValueError(f"{len(source)} source sentences cannot pair with {len(target)}.")
    return symmetrise(
        source, target, best_links(target, source, threads), best_links(source, target, threads)
    )


class _Side(NamedTuple):
    offsets: NDArray[np.int64]
    choices: NDArray[np.int32]  # Each token's partner in one direction's alignment.
    linked: NDArray[np.bool_]  # Whether the token has a link in the joined alignment so far.


def symmetrise(
    source: TokenisedText,
    target: TokenisedText,
    source_choices: NDArray[np.int32],
    target_choices: NDArray[np.int32],
) -> WordAlignment:
    """Join two alignments in which each token has chosen at most one partner."""
    positions = np.empty((len(source.words) + len(target.words), 2), np.int32)
    offsets = np.zeros(len(source) + 1, np.int64)
    _join_all(
        _Side(source.offsets, source_choices, np.zeros(len(source.words), np.bool_)),
        _Side(target.offsets, target_choices, np.zeros(len(target.words), np.bool_)),
        np.empty(((source.lengths + 2) * (target.lengths + 2)).max(initial=0), np.bool_),
        positions,
        offsets,
    )
    return WordAlignment(source, target, positions[: offsets[-1]].copy(), offsets)


class _Pair(NamedTuple):
    source: _Side
    target: _Side
    grid: NDArray[np.bool_]  # The links so far, row by row, with an empty border.
    width: int


@kernel
def _join_all(
    source: _Side,
    target: _Side,
    grid: NDArray[np.bool_],
    positions: NDArray[np.int32],
    offsets: NDArray[np.int64],
) -> None:
    links = 0
    for sentence in range(len(offsets) - 1):
        rows, columns = _sentence(source, sentence), _sentence(target, sentence)
        pair = _Pair(rows, columns, grid, len(columns.choices) + 2)
        for cell in range((len(rows.choices) + 2) * pair.width):
            grid[cell] = False
        _grow_diag_final_and(pair)
        for row in range(len(rows.choices)):
            for column in range(len(columns.choices)):
                if grid[(row + 1) * pair.width + column + 1]:
                    positions[links, 0], positions[links, 1] = row, column
                    links += 1
        offsets[sentence + 1] = links


@inlined
def _sentence(side: _Side, sentence: int) -> _Side:
    start, stop = side.offsets[sentence], side.offsets[sentence + 1]
    return _Side(side.offsets, side.choices[start:stop], side.linked[start:stop])


@inlined
def _grow_diag_final_and(pair: _Pair) -> None:
    source, target = pair.source, pair.target
    for row in range(len(source.choices)):
        column = widen(source.choices[row])
        if column != UNALIGNED and target.choices[column] == row:
            _link(pair, row, column)
    grown = True
    while grown:
        grown = False
        for row in range(len(source.choices)):
            for column in range(len(target.choices)):
                proposed = source.choices[row] == column or target.choices[column] == row
                if (
                    proposed
                    and not (source.linked[row] and target.linked[column])
                    and _touches_a_link(pair, row, column)
                ):
                    _link(pair, row, column)
                    grown = True
    for column in range(len(target.choices)):
        _link_if_both_free(pair, widen(target.choices[column]), column)
    for row in range(len(source.choices)):
        _link_if_both_free(pair, row, widen(source.choices[row]))


@inlined
def _touches_a_link(pair: _Pair, row: int, column: int) -> bool:
    for near_row in range(row, row + 3):
        for near_column in range(column, column + 3):
            if pair.grid[near_row * pair.width + near_column]:
                return True
    return False


@inlined
def _link_if_both_free(pair: _Pair, row: int, column: int) -> None:
    if min(row, column) > UNALIGNED and not (pair.source.linked[row] or pair.target.linked[column]):
        _link(pair, row, column)


@inlined
def _link(pair: _Pair, row: int, column: int) -> None:
    pair.grid[(row + 1) * pair.width + column + 1] = True
    pair.source.linked[row] = pair.target.linked[column] = True
