"""What the engine needs of a subword vocabulary."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from unicodedata import category

import numpy as np
from numpy.typing import NDArray

from damt_bench.datasets.text.writing import UNSPACED_LETTER
from damt_bench.methods.engines.neural.sentences import Sentences

_CHUNK_LINES = 20_000
_KANA_AND_HAN_LEAD_BYTES = {f"<0x{byte:X}>" for byte in range(0xE3, 0xEA)}


def begins_word(piece: str) -> bool:
    """Of a SentencePiece piece. Where a script has no spaces, each piece is a word."""
    return (
        piece[:1] == "▁" or piece in _KANA_AND_HAN_LEAD_BYTES or bool(UNSPACED_LETTER.match(piece))
    )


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

    def knows(self, text: str) -> bool:
        """False if the vocabulary was learnt from text that lacked one of these characters."""
        return True

    def lost(self, characters: Iterable[str]) -> set[str]:
        """Those that do not come back from encoding and decoding. White space does not count."""
        shown = [it for it in characters if not it.isspace() and it != "▁" and category(it) != "Cc"]
        back = self.decode(self.encode(shown))
        return {character for character, it in zip(shown, back, strict=True) if character not in it}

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
