"""What a file to translate is, whatever its format: text, and units that give edits to it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from damt_bench.base.errors import InputError
from damt_bench.base.segments import Translation
from damt_bench.datasets.readers.layout.language_names import matching
from damt_bench.datasets.text.languages import Pair

AUTHOR = "damt-bench"
"""Begins every comment and names every note that is written into a file."""


class Edit(NamedTuple):
    """New text for the characters of a file from `start` up to `end`."""

    start: int
    end: int
    text: str


class UnfitError(Exception):
    """A translation cannot safely be written into its unit, for the reason in the message."""


class Unit(ABC):
    """A message or a segment that has no translation yet."""

    line: int
    sources: list[str]
    """The strings to translate: one, or a plural's forms, or a unit's segments."""

    @abstractmethod
    def edits(self, translations: Sequence[Translation], note: str) -> list[Edit]:
        """Return the edits that fill it, mark it for review and add the note.

        Raises UnfitError.
        """


@dataclass
class FileToFill:
    """A parsed file."""

    text: str
    encoding: str
    units: list[Unit] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)
    """The other units, by the reason why they are left alone."""
    header_edits: list[Edit] = field(default_factory=list)
    """What the file must state before it can hold translations."""

    def edited(self, edits: list[Edit]) -> bytes:
        """Return the file's bytes after the edits. Only XML can lack a character by now."""
        parts, done = [], 0
        for edit in sorted([*self.header_edits, *edits], key=lambda edit: edit[:2]):
            parts += [self.text[done : edit.start], edit.text]
            done = edit.end
        return "".join([*parts, self.text[done:]]).encode(self.encoding, "xmlcharrefreplace")


def check_languages(path: Path, pair: Pair, source: str, target: str) -> None:
    """Refuse a file that names other languages than the system's. An empty name says nothing."""
    for side, own, named in (("source", pair.source, source), ("target", pair.target, target)):
        if named and not matching(own, [named]):
            raise InputError(
                f"{path} names {named} as its {side} language, but the system translates "
                f"{pair.source} into {pair.target}. Use another system, or correct the file."
            )
