"""What the engine needs of a subword vocabulary."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.neural.sentences import Sentences

_CHUNK_LINES = 20_000


class Tokeniser(ABC):
    """Text to subword ids and back. Text that spells a special token is ordinary text."""

    mask: int
    """Stands for a blanked word."""
    tags: Sequence[int]
    """Reserved ids that no text encodes to."""
    starts_word: NDArray[np.bool_]
    """For each id, whether a new word begins with it."""

    @abstractmethod
    def encode(self, lines: Sequence[str]) -> Sentences: ...

    @abstractmethod
    def decode(self, sentences: Sentences) -> list[str]:
        """One line for each sentence, with no line feed in it."""

    def encode_corpus(self, lines: Iterable[str], folder: Path) -> Sentences:
        """Encode any amount of text into a memory-mapped file in the folder."""
        stream = iter(lines)
        chunks = iter(lambda: list(itertools.islice(stream, _CHUNK_LINES)), [])
        return Sentences.mapped(map(self.encode, chunks), folder)


class StoredTokeniser(Tokeniser):
    """A vocabulary that one of our own models is built on and saved with."""

    end: int

    def __len__(self) -> int:
        return len(self.starts_word)

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> "StoredTokeniser": ...
