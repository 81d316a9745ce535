"""How many of a sentence's word bigrams a corpus has."""

import itertools
import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.ngram.perplexity import batches
from damt_bench.methods.engines.ngram.words import Words

Bigrams = NDArray[np.uint64]


def bigrams_of(lines: Iterable[str]) -> Bigrams:
    """Return the hashes of the lines' bigrams, sorted and distinct. Each takes 8 bytes."""
    found = [
        np.unique(np.fromiter(itertools.chain.from_iterable(map(_hashes, batch)), np.uint64))
        for batch in batches(Words(lines))
    ]
    return np.unique(np.concatenate(found))


def coverage(known: Bigrams, lines: Iterable[str]) -> NDArray[np.float64]:
    def share(line: str) -> float:
        hashes = np.array(_hashes(line), np.uint64)
        return float(np.mean(known.take(known.searchsorted(hashes), mode="clip") == hashes))

    return np.fromiter(map(share, Words(lines)), np.float64)


def _hashes(line: str) -> list[int]:
    """Hash a line's bigrams. Its two ends count as words, so that every line has one."""
    words = [0, *(zlib.crc32(word.encode()) for word in line.split()), 0]
    return [left << 32 | right for left, right in itertools.pairwise(words)]
