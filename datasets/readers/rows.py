"""What every reader of pairs is told, and what it yields."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import chain, zip_longest
from typing import NamedTuple

from damt_bench.datasets.text.languages import Pair

# Unicode keeps these two characters for a program's own use.
LOST, UNKNOWN_MARKUP = "\ufdd0", "\ufdd1"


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
    """Return the lines of each further reference of one side, blank where a sentence lacks it."""
    return list(zip_longest(*(row.further[side] for row in rows), fillvalue=""))


class MarkedRow(Row):
    """A row from a file that states the split of its rows, or which terms it prefers."""

    split: str
    preferred_terms: int

    @classmethod
    def of(cls, row: Row, split: str = "", preferred_terms: int = 0) -> "MarkedRow":
        marked = cls(*row)
        marked.split, marked.preferred_terms = split, preferred_terms
        return marked


class Quotes(StrEnum):
    """What a quotation mark means in a table."""

    TEXT = "text"
    CSV = "csv"


@dataclass(frozen=True)
class ReadingOptions:
    """What the user says of their files. None leaves a choice to the file."""

    pair: Pair
    encoding: str | None = None
    columns: tuple[str, str] | None = None
    group_by: str | None = None
    """A column, key or property, or "" for no groups."""
    quotes: Quotes | None = None
    keep_tags: bool = False
    """Whether paired formatting tags stay in the sentences of a memory."""
    split: str | None = None
    language: str | None = None
    """The language of monolingual text."""
    format: str | None = None
    group_by_file: bool = False
    scripts_seen: dict[str, tuple[str, str]] = field(default_factory=dict, compare=False)
    """For each language, the script of the first label taken for it, and where that stands."""


@dataclass(frozen=True)
class Doubt:
    """A sign that a text is not what it claims to be. A clear one refuses it, and others warn."""

    message: str
    """The cause and the cure, without the file's name."""
    refuses: bool = False


@dataclass
class Findings:
    """What a reader has to tell besides its rows."""

    skipped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def intact(row: Row, findings: Findings) -> Iterator[Row]:
    """Yield the row, or count it if its text has a place that could not be read."""
    text = "".join(chain(row.sides, *row.further))
    if LOST in text or UNKNOWN_MARKUP in text:
        findings.skipped["unreadable character" if LOST in text else "unknown markup"] += 1
    else:
        yield row._replace(group=row.group.replace(LOST, "")) if LOST in row.group else row
