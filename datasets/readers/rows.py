"""What every reader of pairs is told, and what it yields."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import zip_longest
from typing import NamedTuple

from damt_bench.datasets.text.languages import Pair


class Row(NamedTuple):
    """A sentence, its translation, and the document, site or category that they come from."""

    source: str
    target: str
    group: str = ""
    further: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())
    """Other translators' versions of each side: a test set's further references."""

    @property
    def sides(self) -> tuple[str, str]:
        return self.source, self.target

    def reversed(self) -> "Row":
        return Row(self.target, self.source, self.group, (self.further[1], self.further[0]))


def further_references(rows: Sequence[Row], side: int) -> list[tuple[str, ...]]:
    """The lines of each further reference of one side, blank where a sentence lacks it."""
    return list(zip_longest(*(row.further[side] for row in rows), fillvalue=""))


class MarkedRow(Row):
    """A row that says itself which split it belongs to."""

    split: str

    @classmethod
    def of(cls, row: Row, split: str) -> "MarkedRow":
        marked = cls(*row)
        marked.split = split
        return marked


class Quotes(StrEnum):
    """What a quotation mark means in a table."""

    TEXT = "text"
    CSV = "csv"


@dataclass(frozen=True)
class ReadingOptions:
    """What the user says of their files. None leaves it to the file."""

    pair: Pair
    encoding: str | None = None
    columns: tuple[str, str] | None = None
    group_by: str | None = None
    """A column, key or property, or "" for no groups."""
    quotes: Quotes | None = None
    keep_tags: bool = False
    """Whether paired formatting tags stay in the sentences of a memory."""
    scripts_met: dict[str, tuple[str, str]] = field(default_factory=dict, compare=False)
    """For each language, the script of the first label taken for it, and where that stands."""


@dataclass(frozen=True)
class Doubt:
    """A sign that a text is not what it claims to be."""

    message: str
    """The cause and the cure, without the file's name."""
    refuses: bool = False
    """Whether the fault is clear. Otherwise this is a warning."""


@dataclass
class Findings:
    """What a reader has to tell besides its rows."""

    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
