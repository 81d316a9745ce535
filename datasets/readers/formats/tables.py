"""TSV and CSV, as people and spreadsheets save them."""

import csv
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout import grids
from damt_bench.datasets.readers.layout.grids import HEADER_WITHIN_LINES, NumberedCells, Shape
from damt_bench.datasets.readers.layout.sides import Sides
from damt_bench.datasets.readers.limits import MAX_LINE_CHARACTERS
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import Findings, Quotes, ReadingOptions, Row

_DELIMITERS = "\t,;|"


def read_tsv(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    return _read(path, options, findings, "\t")


def read_csv(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    return _read(path, options, findings, ",;\t|")


def _read(path: Path, options: ReadingOptions, findings: Findings, usual: str) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        # The csv module would end a row at a carriage return.
        for line in read_lines(path, options.encoding or "utf-8"):
            is_comment = line.startswith("#") and "\t" not in line and _is_omegat(path, options)
            yield "\n" if is_comment else line.replace("\r", " ") + "\n"

    def checked(records: Iterable[NumberedCells]) -> Iterator[NumberedCells]:
        for number, cells in records:
            if len(cells) > shape.width and number > shape.header_line:
                raise InputError(
                    f"{path}, line {number}: {len(cells)} cells, where the table has {shape.width} "
                    f"columns. Quote the text that holds {delimiter!r}, or name every column."
                )
            yield number, cells

    csv.field_size_limit(MAX_LINE_CHARACTERS)
    top = list(islice(lines(), HEADER_WITHIN_LINES))
    if not any(map(str.strip, top)):
        raise InputError(f"{path} is empty, or starts with {HEADER_WITHIN_LINES} empty lines.")
    delimiter, shape = (
        _by_header(top, path, options, grids.by_header)
        or _by_header(top, path, options, grids.by_wordy_header)
        or _by_position(top, path, options, usual)
    )
    quotes = options.quotes or (_quotes_in(lines(), str(path)) if delimiter == "\t" else Quotes.CSV)
    records = checked(_records(lines(), delimiter, quotes, path))
    yield from grids.read_grid(records, shape, path, options, findings)


def _records(
    lines: Iterable[str], delimiter: str, quotes: Quotes, path: Path, strict: bool = True
) -> Iterator[NumberedCells]:
    """Yield rows with their first line's number, without empty rows and empty last cells."""
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE if quotes is Quotes.TEXT else csv.QUOTE_MINIMAL,
        skipinitialspace=delimiter != "\t",
        strict=strict,
    )
    number = 1
    try:
        for cells in reader:
            if grids.trimmed(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: a quoted cell is not closed properly ({error}). Double the "
            "quotes inside a quoted cell, or give --quotes text if no cell is quoted."
        ) from None


def _by_header(
    top: list[str], path: Path, options: ReadingOptions, find: Callable[..., Shape | None]
) -> tuple[str, Shape] | None:
    found = []
    for delimiter in _DELIMITERS:
        # Line by line, so that a stray quote in a title hides nothing.
        records = [
            (number, cells if delimiter == "\t" or "\t" not in line.strip() else [line])
            for number, line in enumerate(top, 1)
            for _, cells in _records([line], delimiter, Quotes.CSV, path, strict=False)
        ]
        if shape := find(records, options, f"{path}, line"):
            width = len(next(csv.reader([top[shape.header_line - 1]], delimiter=delimiter)))
            found.append((delimiter, replace(shape, width=max(width, shape.width))))
    return min(found, key=lambda each: each[1].header_line, default=None)


def _is_omegat(path: Path, options: ReadingOptions) -> bool:
    """Detect OmegaT's glossary.txt, which has comments in lines and in a third column."""
    return options.split == "glossary" and path.suffix.lower() in (".txt", ".utf8")


def _by_position(
    top: list[str], path: Path, options: ReadingOptions, usual: str
) -> tuple[str, Shape]:
    found, tops = [], []
    for delimiter in usual:
        quotes = options.quotes or (Quotes.TEXT if delimiter == "\t" else Quotes.CSV)
        tops.append(list(_records(top, delimiter, quotes, path, strict=False)))
        if shape := grids.by_position(tops[-1], options):
            found.append((delimiter, shape))
    terms = [(number, cells[:2]) for number, cells in tops[0] if not cells[0].isdecimal()]
    if _is_omegat(path, options) and not options.columns and grids.by_position(terms, options):
        return "\t", Shape(Sides([0, 1], "position"), 3, ["", "", "comment"])
    if len(found) > 1:
        raise InputError(
            f"{path} has no header, and both {found[0][0]!r} and {found[1][0]!r} "
            f"could separate its columns. Add a header that names {options.pair.source} and "
            f"{options.pair.target}."
        )
    if not found:
        widest = max(tops, key=lambda rows: len(rows[0][1]) if rows else 0)
        raise grids.no_sides(widest, options, str(path), "line")
    return found[0]


def _quotes_in(lines: Iterable[str], name: str) -> Quotes:
    """Tell quotation marks from quoting, which leaves no bare quote and has a cause or is total."""
    record: list[str] = []

    def recorded() -> Iterator[str]:
        for line in lines:
            record.append(line)
            yield line

    reader = csv.reader(recorded(), delimiter="\t", strict=True)
    first_quoted, escaped, needless, some_bare = 0, False, False, False
    try:
        for cells in reader:
            written, position = "".join(record), 0
            record.clear()
            for cell in cells:
                if written.startswith('"', position):
                    first_quoted = first_quoted or reader.line_num
                    escaped |= '"' in cell or ("\n" in cell and "\t" not in cell)
                    needless |= not any(mark in cell for mark in '",;\t\n')
                    position += cell.count('"') + 2
                elif '"' in cell:
                    return Quotes.TEXT
                else:
                    some_bare |= any(map(str.isalpha, cell))
                position += len(cell) + 1
    except csv.Error:
        return Quotes.TEXT
    if escaped or (first_quoted and not some_bare):
        return Quotes.CSV
    if needless or not first_quoted:
        return Quotes.TEXT
    raise InputError(
        f"{name}, line {first_quoted}: the quotes around a cell may be part of its text, or may "
        "have been added by a spreadsheet. Say which with --quotes text or --quotes csv."
    )
