"""Which training text is dropped, and the hashes by which the rest is compared."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b

import numpy as np
import regex
from numpy.typing import NDArray

from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import fold, normalise
from damt_bench.datasets.text.writing import UNSPACED_LETTER

MAX_WORDS = 250
MAX_CHARACTERS = 2_000
_LETTERS_A_WORD = 5
# Thai is the first of the scripts without spaces. This spares most text the slower patterns.
_FROM_THAI_ON = re.compile("[\u0e00-\u1dff\u2e80-\U0010ffff]")
_HAN, _KANA = regex.compile(r"\p{Han}"), regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_UNSPACED_RUN = regex.compile(f"(?:{UNSPACED_LETTER.pattern})+")

Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]


def normalised(rows: Iterable[Row], pair: Pair) -> Iterator[Row]:
    for source, target, group, further in rows:
        if any(further):
            further = (
                tuple(normalise(line, pair.source) for line in further[0]),
                tuple(normalise(line, pair.target) for line in further[1]),
            )
        yield Row(normalise(source, pair.source), normalise(target, pair.target), group, further)


def usable_pairs(
    rows: Iterable[Row],
    pair: Pair,
    dropped: Counter[str],
    reject: Callable[[str, str], str | None] | None = None,
) -> Iterator[Row]:
    """Yield the usable training pairs in normal form, and count the others in `dropped`."""
    for row in normalised(rows, pair):
        source, target = row[:2]
        if fault := pair_fault(source, target) or (reject and reject(source, target)):
            dropped[fault] += 1
        else:
            yield row


def usable_lines(
    lines: Iterable[str], language: str, label: str, dropped: Counter[str]
) -> Iterator[str]:
    """Yield the usable monolingual lines in normal form, and count the others in `dropped`."""
    for line in lines:
        line = normalise(line, language)
        if fault := line_fault(line):
            dropped[f"{fault} ({label})"] += 1
        else:
            yield line


def line_fault(line: str) -> str | None:
    """Return the reason why a line cannot be trained on, if there is one."""
    if not line:
        return "empty"
    if len(line) > MAX_CHARACTERS or (len(line) > MAX_WORDS and length_in_words(line) > MAX_WORDS):
        return "too long"
    return None


def pair_fault(source: str, target: str) -> str | None:
    """Return the reason why a pair cannot be trained on, if there is one."""
    if fault := line_fault(source) or line_fault(target):
        return fault
    if _has_unspaced(source) or _has_unspaced(target):
        lopsided = _lopsided(length_in_letters(source), length_in_letters(target))
    else:
        # Characters alone would condemn Korean beside English, and bytes alone Greek.
        lopsided = _lopsided(len(source), len(target)) and _lopsided(
            len(source.encode()), len(target.encode())
        )
    return "lopsided" if lopsided else None


def length_in_letters(text: str) -> int:
    """Count characters, with three for a Chinese character and two for a kana."""
    if not _has_unspaced(text):
        return len(text)
    return len(text) + 2 * len(_HAN.findall(text)) + len(_KANA.findall(text))


def length_in_words(text: str) -> float:
    """Count words. In a script without spaces, five letters make one word."""
    if not _has_unspaced(text):
        return len(text.split())
    spaced = [word for word in _UNSPACED_RUN.sub(" ", text).split() if any(map(str.isalnum, word))]
    return len(spaced) + length_in_letters("".join(_UNSPACED_RUN.findall(text))) / _LETTERS_A_WORD


def _has_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_FROM_THAI_ON.search(text) and UNSPACED_LETTER.search(text))


def _lopsided(one: int, other: int) -> bool:
    return one > 3 * other + 15 or other > 3 * one + 15


def short_hash(content: bytes) -> bytes:
    return blake2b(content, digest_size=8).digest()


def line_hashes(line: str) -> bytes:
    """Return the hash of a line, followed by the hash of its folded form."""
    return short_hash(line.encode()) + short_hash(fold(line))


def hash_array(packed: bytes | bytearray, *shape: int) -> Hashes:
    """Return packed hashes as an array with one row of this shape for each line or pair."""
    return np.frombuffer(packed, "<u8").reshape(-1, *shape)


def first_occurrences(exact: Hashes) -> Mask:
    """Mark the rows that are the first with their hashes. `exact` has a column for each side."""
    combined = exact[:, 0]
    for column in exact.T[1:]:
        combined = combined * np.uint64(0x9E3779B97F4A7C15) + column
    first = np.zeros(len(exact), bool)
    first[np.unique(combined, return_index=True)[1]] = True
    return first
