"""Words as integers."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import chain, count, repeat

import numpy as np
from numpy.typing import NDArray

# The three symbols have no spelling, so a literal "<s>" in text is a word like any other.
UNKNOWN, BEGIN, END = 0, 1, 2
FIRST_WORD = 3


class Vocabulary:
    """Distinct words, numbered in the order given from `FIRST_WORD`."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(dict.fromkeys(words))
        self._ids = dict(zip(self.words, count(FIRST_WORD)))

    @classmethod
    def of(cls, *texts: Iterable[str], min_count: int = 1) -> "Vocabulary":
        """Return the words that occur at least `min_count` times in the lines of all the texts."""
        counts = Counter(chain.from_iterable(map(str.split, chain(*texts))))
        return cls(word for word, seen in counts.items() if seen >= min_count)

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.words == other.words

    def ids(self, words: Iterable[str]) -> NDArray[np.int32]:
        return np.fromiter(self._look_up(words), np.int32)

    def encode(self, lines: Iterable[str]) -> NDArray[np.int32]:
        """Return all the lines in one array, each between `BEGIN` and `END`."""
        return _encode(lines, self._look_up)

    def _look_up(self, words: Iterable[str]) -> Iterable[int]:
        return map(self._ids.get, words, repeat(UNKNOWN))


def learn_and_encode(lines: Iterable[str]) -> tuple[Vocabulary, NDArray[np.int32]]:
    """Learn a vocabulary and encode the lines with it, in one pass."""
    ids: dict[str, int] = defaultdict(count(FIRST_WORD).__next__)
    tokens = _encode(lines, lambda words: map(ids.__getitem__, words))
    return Vocabulary(ids), tokens


def _encode(
    lines: Iterable[str], look_up: Callable[[list[str]], Iterable[int]]
) -> NDArray[np.int32]:
    tokens = array("i")
    for line in lines:
        tokens.append(BEGIN)
        tokens.extend(look_up(line.split()))
        tokens.append(END)
    return np.frombuffer(tokens, np.int32)
