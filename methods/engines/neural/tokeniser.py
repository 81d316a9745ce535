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
    """Return whether a SentencePiece piece begins a word. In unspaced scripts, each one does."""
    return (
        piece[:1] == "▁" or piece in _KANA_AND_HAN_LEAD_BYTES or bool(UNSPACED_LETTER.match(piece))
    )


class Tokeniser(ABC):
    """Text to subword ids and back. Text that spells a special token is ordinary text."""

    mask: int
    """Stands for a blanked word."""
    tags: Sequence[int]
    """Reserved ids that no text encodes to."""
    unknown: int | None = None
    """The id that stands for text which the vocabulary cannot spell, if it has one."""
    starts_word: NDArray[np.bool_]
    """For each id, whether a new word begins with it."""

    @abstractmethod
    def encode(self, lines: Sequence[str]) -> Sentences: ...

    @abstractmethod
    def decode(self, sentences: Sentences) -> list[str]:
        """Return one line for each sentence, with no line feed in it."""

    def respelled(self, outputs: Sentences, sources: Sequence[str], language: str) -> Sentences:
        """Return the outputs, with the characters that the model could not write put right."""
        return outputs

    def knows(self, text: str) -> bool:
        """Return whether the text that the vocabulary was learnt from had all these characters."""
        return True

    def lost(self, characters: Iterable[str]) -> set[str]:
        """Return the visible characters that do not come back from encoding and decoding."""
        shown = [
            character
            for character in characters
            if not character.isspace() and character != "▁" and category(character) != "Cc"
        ]
        back = self.decode(self.encode(shown))
        return {
            character for character, read in zip(shown, back, strict=True) if character not in read
        }

    def unreadable(self, text: str) -> set[str]:
        """Return the characters that are lost, except letters that are read as other letters."""
        known: dict[str, bool] = vars(self).setdefault("_is_unreadable", {})
        if new := set(text) - known.keys():
            lost = sorted(self.lost(new))
            encoded = self.encode(lost)
            # A symbol that is spelled in bytes comes back whole, but no training has shown it.
            verdicts = {
                character: not character.isascii()
                and category(character)[0] == "S"
                and not self.knows(character)
                for character in new
            }
            for character, tokens, read in zip(lost, encoded, self.decode(encoded), strict=True):
                is_respelled = character.isalpha() and read.strip().isalpha()
                verdicts[character] = self.unknown in tokens or not is_respelled
            known.update(verdicts)
        return {character for character in text if known[character]}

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
