"""Encoded sentences as flat arrays."""

import itertools
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer]


def offsets_of(lengths: Integers) -> NDArray[np.int64]:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


@dataclass(frozen=True)
class Sentences:
    """Sentence `i` is `tokens[offsets[i]:offsets[i + 1]]`, with no start or end token."""

    tokens: Integers
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Sentences":
        tokens = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
        return cls(tokens, offsets_of(np.fromiter(map(len, rows), np.int64)))

    @classmethod
    def mapped(cls, chunks: Iterable["Sentences"], folder: Path) -> "Sentences":
        """Join chunks in a memory-mapped file, so that a corpus need not fit in memory."""
        path = folder / f"{uuid.uuid4().hex}.tokens"
        lengths: list[Integers] = [np.zeros(0, np.int64)]
        with path.open("wb") as file:
            for chunk in chunks:
                file.write(chunk.tokens.astype(np.int32).tobytes())
                lengths.append(chunk.lengths)
        offsets = offsets_of(np.concatenate(lengths))
        if not offsets[-1]:  # An empty file cannot be mapped.
            return cls(np.zeros(0, np.int32), offsets)
        return cls(np.memmap(path, np.int32, "r"), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[int]]:
        tokens = self.tokens.tolist()
        return (tokens[start:end] for start, end in itertools.pairwise(self.offsets.tolist()))

    @property
    def lengths(self) -> Integers:
        return np.diff(self.offsets)

    @property
    def rows(self) -> Integers:
        """The sentence that each token is in."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def positions(self) -> Integers:
        """Each token's place in its sentence."""
        return np.arange(len(self.tokens)) - np.repeat(self.offsets[:-1], self.lengths)

    def take(self, rows: Integers) -> "Sentences":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = offsets_of(lengths)
        places = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
        return Sentences(np.asarray(self.tokens[places]), offsets)

    def truncated(self, limit: int) -> "Sentences":
        kept = np.minimum(self.lengths, limit)
        return Sentences(self.tokens[self.positions < limit], offsets_of(kept))

    def framed(self, before: Sequence[int] = (), after: Sequence[int] = ()) -> "Sentences":
        """Return the same sentences with tokens added at their ends."""
        offsets = self.offsets + np.arange(len(self.offsets)) * (len(before) + len(after))
        tokens = np.empty(offsets[-1], np.int64)
        tokens[offsets[self.rows] + len(before) + self.positions] = self.tokens
        for place, token in enumerate(before):
            tokens[offsets[:-1] + place] = token
        for place, token in enumerate(after, -len(after)):
            tokens[offsets[1:] + place] = token
        return Sentences(tokens, offsets)

    def padded(self, padding: int) -> NDArray[np.int64]:
        table = np.full((len(self), self.lengths.max(initial=0)), padding, np.int64)
        table[self.rows, self.positions] = self.tokens
        return table
