"""64-bit hashes that stand for words, phrases and pairs.

They let tables with different vocabularies be joined by comparing integers. Among 100 million
phrases, the chance that any two share a key is about 1 in 4,000.
"""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.compiling import kernel

Keys = NDArray[np.uint64]

LONGEST_PHRASE = 8  # So that the links inside a phrase pair fit in 8 by 8 bits.
NO_WORD = np.uint64(0)  # Pads a phrase's row of word keys, and is what unaligned words link to.


def word_keys(words: Iterable[str]) -> Keys:
    digests = (blake2b(word.encode(errors="surrogatepass"), digest_size=8) for word in words)
    return np.frombuffer(b"".join(each.digest() for each in digests), "<u8").astype(np.uint64)


_POSITION_FACTORS = word_keys(map(str, range(LONGEST_PHRASE))) | np.uint64(1)
_SOURCE_FACTOR = np.uint64(0xD6E8FEB86659FD93)


def phrase_keys(rows: Keys) -> Keys:
    """Return the key of each row of word keys."""
    return rows @ _POSITION_FACTORS[: rows.shape[1]]


def pair_keys(source: Keys, target: Keys) -> Keys:
    return source * _SOURCE_FACTOR + target


def span_keys(text: Keys, starts: NDArray[np.int32], lengths: NDArray[np.uint8]) -> Keys:
    """Return the `phrase_keys` of spans of running text, without building their rows."""
    keys = np.zeros(len(starts), np.uint64)
    _add_up_spans(text, starts, lengths, keys)
    return keys


@kernel
def _add_up_spans(
    text: Keys, starts: NDArray[np.int32], lengths: NDArray[np.uint8], keys: Keys
) -> None:
    for span in range(len(starts)):
        for position in range(lengths[span]):
            keys[span] += text[starts[span] + position] * _POSITION_FACTORS[position]


def find(sorted_keys: NDArray[Any], wanted: NDArray[Any]) -> NDArray[np.int64]:
    """Return the index of each wanted key, or -1."""
    if not len(sorted_keys):
        return np.full(wanted.shape, -1)
    places = np.searchsorted(sorted_keys, wanted).clip(max=len(sorted_keys) - 1)
    return np.where(sorted_keys[places] == wanted, places, -1)


def gather(values: NDArray[Any], places: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the values at the places that `find` gave, and 0 for those it did not find."""
    found = np.zeros((len(places), *values.shape[1:]))
    found[places >= 0] = values[places[places >= 0]]
    return found
