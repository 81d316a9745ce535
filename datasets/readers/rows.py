"""What every reader of pairs is told, and what it yields."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from damt_bench.datasets.languages import Pair


class Row(NamedTuple):
    """A sentence, its translation, and the document, site or category that they come from."""

    source: str
    target: str
    group: str = ""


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


@dataclass
class Findings:
    """What a reader has to tell besides its rows."""

    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
