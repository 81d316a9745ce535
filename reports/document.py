"""What a report is made of, before it takes a format. All text here is plain text."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import pandas as pd

Frames = Mapping[str, pd.DataFrame]

_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


@dataclass(frozen=True)
class Heading:
    level: int
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Cell:
    text: str
    mark: str = ""
    best: bool = False


@dataclass(frozen=True)
class Advice:
    text: str
    command: str = ""
    """Shown after the text, as code."""


@dataclass(frozen=True)
class Table:
    """In a table, a row that is one string is the title of the rows after it."""

    header: Sequence[str]
    rows: Sequence[Sequence[Cell] | str]
    text_columns: int = 1
    """How many columns at the left hold words. The rest hold numbers."""
    notes: Sequence[str] = field(default_factory=list)
    details: Sequence[str] = field(default_factory=list)
    """Notes that a page folds away, and a terminal leaves out."""
    advice: Sequence[Advice] = field(default_factory=list)
    """Shown between the table and its notes."""
    optional: Sequence[int] = field(default_factory=list)
    """The columns that a narrow terminal leaves out first, the least important first."""
    above: Sequence[Sequence[str]] = field(default_factory=list)
    """Rows of the header above its last, with a title for each column."""
    name: str = ""
    """The name of its file and its label, as a LaTeX fragment."""
    caption: str = ""

    def spans(self) -> list[list[tuple[str, int]]]:
        """Return the rows of `above`, with neighbours joined if they and all over them agree."""
        return [
            [(titles[-1], len(list(run))) for titles, run in groupby(zip(*rows, strict=True))]
            for rows in (self.above[:depth] for depth in range(1, len(self.above) + 1))
        ]

    def marked(self, column: int) -> bool:
        return any(row[column].mark for row in self.rows if not isinstance(row, str))


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes
    link: str
    """Where the file lies, from the report's own folder."""


@dataclass(frozen=True)
class SentenceList:
    """This holds a task's outputs for the HTML page to search. Other formats leave it out."""

    systems: Sequence[str]
    sentences: Sequence[tuple[str, str, Sequence[str], Sequence[float]]]
    """The source, the reference, and each system's output and chrF2."""


Block = Heading | Paragraph | Table | Picture | SentenceList


def cells(*texts: str) -> list[Cell]:
    return [Cell(text) for text in texts]


def visible(text: str) -> str:
    """Replace the characters that would end a line, steer a terminal or reorder what follows."""
    return _INVISIBLE.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)


def of_task(frame: pd.DataFrame, task: str) -> pd.DataFrame:
    return frame[frame["task"] == task]


def records(frame: pd.DataFrame) -> list[Any]:
    """Return the rows, with columns as attributes."""
    return list(frame.itertuples(index=False))
