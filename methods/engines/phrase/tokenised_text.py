"""Tokenised text as arrays."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.array_folder import (
    load_arrays,
    read_header,
    save_arrays,
    write_header,
)
from damt_bench.methods.engines.phrase.keys import Keys, word_keys


@dataclass(frozen=True, eq=False)
class TokenisedText:
    """Sentence n is `words[offsets[n]:offsets[n + 1]]`, as indices into `vocabulary`."""

    vocabulary: list[str]
    words: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, lines: Iterable[str]) -> "TokenisedText":
        """Encode lines whose words are separated by white space."""
        numbers: dict[str, int] = defaultdict(count().__next__)
        words, offsets = array("i"), array("q", [0])
        for line in lines:
            words.extend(map(numbers.__getitem__, line.split()))
            offsets.append(len(words))
        return cls(list(numbers), np.array(words, np.int32), np.array(offsets, np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    @cached_property
    def keys(self) -> Keys:
        """The key of each word of the vocabulary."""
        return word_keys(self.vocabulary)

    def part(self, start: int, stop: int) -> "TokenisedText":
        offsets = self.offsets[start : stop + 1]
        used, words = np.unique(self.words[offsets[0] : offsets[-1]], return_inverse=True)
        vocabulary = [self.vocabulary[word] for word in used]
        return TokenisedText(vocabulary, words.astype(np.int32), offsets - offsets[0])

    def save(self, folder: Path) -> None:
        write_header(folder, vocabulary=self.vocabulary)
        save_arrays(folder, words=self.words, offsets=self.offsets)

    @classmethod
    def load(cls, folder: Path) -> "TokenisedText":
        return cls(**read_header(folder), **load_arrays(folder))
