"""Which training text is dropped, and the hashes by which the rest is compared."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from damt_bench.datasets.languages import Pair
from damt_bench.datasets.normalisation import fold, normalise
from damt_bench.datasets.readers.rows import Row

MAX_WORDS = 250
MAX_CHARACTERS = 2_000

Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]


def normalised(rows: Iterable[Row], pair: Pair) -> Iterator[Row]:
    for source, target, group in rows:
        yield Row(normalise(source, pair.source), normalise(target, pair.target), group)


def usable_pairs(
    rows: Iterable[Row],
    pair: Pair,
    dropped: Counter[str],
    reject: Callable[[str, str], str | None] | None = None,
) -> Iterator[Row]:
    """Normalised training pairs. The others are counted in `dropped`, by reason."""
    for row in normalised(rows, pair):
        source, target, _ = row
        if fault := pair_fault(source, target) or (reject and reject(source, target)):
            dropped[fault] += 1
        else:
            yield row


def usable_lines(
    lines: Iterable[str], language: str, label: str, dropped: Counter[str]
) -> Iterator[str]:
    """Normalised monolingual lines. The others are counted in `dropped`, by reason and label."""
    for line in lines:
        line = normalise(line, language)
        if fault := line_fault(line):
            dropped[f"{fault} ({label})"] += 1
        else:
            yield line


def line_fault(line: str) -> str | None:
    """Why a line cannot be trained on, if it cannot."""
    if not line:
        return "empty"
    if len(line) > MAX_CHARACTERS or (len(line) > MAX_WORDS and len(line.split()) > MAX_WORDS):
        return "too long"
    return None


def pair_fault(source: str, target: str) -> str | None:
    """Why a pair cannot be trained on, if it cannot."""
    if fault := line_fault(source) or line_fault(target):
        return fault
    # Characters alone would condemn Chinese beside English, and bytes alone Greek.
    if _lopsided(len(source), len(target)) and _lopsided(
        len(source.encode()), len(target.encode())
    ):
        return "lopsided"
    return None


def _lopsided(one: int, other: int) -> bool:
    return one > 3 * other + 15 or other > 3 * one + 15


def short_hash(content: bytes) -> bytes:
    return blake2b(content, digest_size=8).digest()


def line_hashes(line: str) -> bytes:
    """The hash of a line and the hash of its folded form."""
    return short_hash(line.encode()) + short_hash(fold(line))


def hash_array(packed: bytes | bytearray, *shape: int) -> Hashes:
    """Packed hashes as an array with one row of this shape for each line or pair."""
    return np.frombuffer(packed, "<u8").reshape(-1, *shape)


def first_occurrences(exact: Hashes) -> Mask:
    """Which rows are the first with their hashes; `exact` has a column for each side."""
    combined = exact[:, 0]
    for column in exact.T[1:]:
        combined = combined * np.uint64(0x9E3779B97F4A7C15) + column
    first = np.zeros(len(exact), bool)
    first[np.unique(combined, return_index=True)[1]] = True
    return first
