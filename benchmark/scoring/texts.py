"""The outputs and references that `compare` is given, read and checked."""

import os
import re
import reprlib
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.wmt import markup_of
from damt_bench.datasets.readers.lines import read_lines, without_surplus_blanks

File = str | os.PathLike[str]
Lines = File | Iterable[str]
"""A file's path, or the sentences themselves."""

# sacreBLEU warns at this many lines. A smaller file gives itself away by its share of them.
TOKENISED_LINES = 100
START_LINES = 20
_DOCUMENT_START = re.compile(r"\s*<(\?xml|tmx|xliff)\s")
_PATH_SHAPE = re.compile(r"\S*(\.[A-Za-z0-9]+|[/\\][\w.-]+)", re.ASCII)


class NamedLines(NamedTuple):
    name: str
    lines: list[str]


def named_systems(systems: Sequence[File] | Mapping[str, Lines]) -> list[tuple[str, Lines]]:
    if isinstance(systems, Mapping):
        return list(systems.items())
    listed = _listed("systems", systems)
    return [
        (str(lines) if _is_file(lines) else f"system {number}", lines)
        for number, lines in enumerate(listed, 1)
    ]


def named_references(references: Lines | Sequence[Lines]) -> list[tuple[str, Lines]]:
    """Name the references. A flat list holds sentences, unless half of it looks like paths."""
    listed = _listed("references", references)
    files = sum(map(_looks_like_path, listed))
    is_nested = any(isinstance(item, Iterable) for item in listed)
    flat = not is_nested or isinstance(listed[0], str)
    if flat and 2 * files < len(listed) and not _is_file(references):
        return [("the list of reference sentences", listed)]
    return [(f"reference {number}", lines) for number, lines in enumerate(listed, 1)]


def named_groups(groups: File | Iterable[object]) -> tuple[str, Lines]:
    """Documents may be numbered as well as named."""
    if isinstance(groups, str | os.PathLike):
        return "groups", groups
    return "groups", list(map(str, _items("groups", groups)))


def lines_of(name: str, given: Lines, encoding: str) -> NamedLines:
    if isinstance(given, str | os.PathLike):
        return NamedLines(str(given), list(read_lines(Path(given), encoding)))
    return NamedLines(name, _sentences(name, given))


def read_aligned(texts: Sequence[tuple[str, Lines]], encoding: str) -> list[NamedLines]:
    """Return each text's lines. They must be equally many, but for blank ones at the end."""
    read: list[tuple[str, list[str]]] = [lines_of(name, given, encoding) for name, given in texts]
    for name, lines in read:
        start = "\n".join(lines[:START_LINES])
        if markup_of(start) or _DOCUMENT_START.match(start):
            raise InputError(
                f"{name} holds markup, not one sentence a line: it begins {lines[0][:60]!r}. Only "
                "WMT's XML and SGM are read, and only from a regular file. Give its text instead."
            )
    counts = [len(lines) for _, lines in read]
    shortest = counts.index(min(counts))
    read = [(name, without_surplus_blanks(lines, counts[shortest])) for name, lines in read]
    for place, (_, lines) in enumerate(read):
        if len(lines) != counts[shortest]:
            earlier, later = sorted((place, shortest))
            raise InputError(
                f"{read[later][0]} has {counts[later]} lines, "
                f"but {read[earlier][0]} has {counts[earlier]}. "
                "Each needs one line for each sentence, blank lines included."
            )
    for name, lines in read:
        if not lines:
            raise InputError(f"{name} is empty. It needs one line for each sentence.")
    return [NamedLines(*text) for text in read]


def refuse_columns(reference: NamedLines) -> None:
    """Refuse sacreBLEU's `--num-refs` layout, which would be scored as one long sentence."""
    written = [line for line in reference.lines if line.strip()]
    tabbed = sum("\t" in line for line in written)
    if 2 * tabbed > len(written) and any("\t" in line.strip() for line in written):
        raise InputError(
            f"{reference.name} holds a tab in {tabbed} of its {len(written)} lines, so it seems to "
            "be a table, such as several references side by side. Give each column as a reference "
            "of its own (cut -f1, cut -f2, and --ref for each). If the tabs belong to the "
            "sentences, replace them with spaces, which changes no score."
        )


def warn_if_tokenised(text: NamedLines) -> None:
    apart = sum(line.rstrip().endswith(" .") for line in text.lines)
    if apart >= TOKENISED_LINES or 2 * apart > max(4, len(text.lines)):
        _warn(
            f"{apart} lines of {text.name} end in a tokenised period (' .'). Detokenise it: "
            "scores of tokenised text, TER above all, are not comparable with others."
        )


def warn_if_decomposed(text: NamedLines) -> None:
    if odd := sum(not unicodedata.is_normalized("NFC", line) for line in text.lines):
        _warn(
            f"{odd} lines of {text.name} are not in Unicode's form NFC. They are scored as "
            "they are, as by sacreBLEU, so their accented words may not match other files'."
        )


def _warn(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _is_file(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _looks_like_path(given: object) -> bool:
    if not isinstance(given, str):
        return isinstance(given, os.PathLike)
    return os.path.isfile(given) or bool(_PATH_SHAPE.fullmatch(given))  # noqa: PTH113


def _listed(name: str, given: object) -> list[Any]:
    return [given] if _is_file(given) else _items(name, given)


def _items(name: str, given: object) -> list[Any]:
    # These can be iterated too, but give keys, column names, numbers or no order.
    misleading = (Mapping, Set, pd.DataFrame, bytes, bytearray)
    if not isinstance(given, Iterable) or isinstance(given, misleading):
        raise InputError(
            f"{name} is of type {type(given).__name__}. Give a file's path, or a list of strings."
        )
    return list(given)


def _sentences(name: str, given: object) -> list[str]:
    lines = _items(name, given)
    for number, line in enumerate(lines, 1):
        if not isinstance(line, str):
            raise InputError(
                f"{name}, sentence {number}: {reprlib.repr(line)} is of type "
                f"{type(line).__name__}, not a string. Give each sentence as one string of "
                'detokenised text, and "" where there is none.'
            )
    return [str(line) for line in lines]
