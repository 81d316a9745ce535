"""Moses's truecasing: each word in its usual case, whatever its place in the sentence."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from damt_bench.methods.engines.phrase.storage import read_header, write_header

# Moses also starts a sentence after a colon, and so always puts a capital there.
SENTENCE_ENDS = {".", "?", "!"}
_OPENERS = {"(", "&#91;", "&#93;", "&apos;", "&quot;"}


@dataclass(frozen=True)
class Truecaser:
    usual: Mapping[str, str]
    """The commonest spelling of each lower-cased word."""
    known: frozenset[str]
    """Its other spellings that occur inside sentences."""

    @classmethod
    def train(cls, lines: Iterable[str]) -> "Truecaser":
        """Learn from tokenised lines."""
        from sacremoses import MosesTruecaser  # Takes most of a second.

        trainer = MosesTruecaser()
        trainer.SENT_END = SENTENCE_ENDS
        model = trainer.train(map(str.split, lines))
        return cls(model["best"], frozenset(model["known"]))

    def apply(self, line: str) -> str:
        """As sacremoses's `truecase`, whose time grows with the square of the line's length."""
        words, first = [], True
        for word in line.split():
            words.append(
                self.usual.get(word.lower(), word) if first or word not in self.known else word
            )
            first = word in SENTENCE_ENDS or (first and word in _OPENERS)
        return " ".join(words)

    def save(self, folder: Path) -> None:
        write_header(folder, usual=self.usual, known=sorted(self.known))

    @classmethod
    def load(cls, folder: Path) -> "Truecaser":
        header = read_header(folder)
        return cls(header["usual"], frozenset(header["known"]))


def recase(line: str, source: str) -> str:
    """Give each sentence its capital back, but the first only if `source` is not lower case."""
    words = line.split()
    first = not next(filter(str.isalpha, source), "").islower()
    for position, word in enumerate(words):
        if first and word.islower():  # mRNA and iPod stay as they are.
            words[position] = word.capitalize()
        first = word in SENTENCE_ENDS or (first and word in _OPENERS)
    return " ".join(words)
