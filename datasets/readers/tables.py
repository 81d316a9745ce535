"""TSV and CSV, as people and spreadsheets save them."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from damt_bench.datasets.errors import InputError
from damt_bench.datasets.readers import labels
from damt_bench.datasets.readers.limits import MAX_LINE_CHARACTERS
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.quoting import quotes_in
from damt_bench.datasets.readers.rows import Findings, Options, Quotes, Row

HEADER_WITHIN_LINES = 30
_DELIMITERS = "\t,;|"

_Record = tuple[int, list[str]]


@dataclass(frozen=True)
class _Shape:
    delimiter: str
    sides: list[int]
    width: int
    header: list[str]
    header_line: int = 0


def read_tsv(path: Path, options: Options, findings: Findings) -> Iterator[Row]:
    return _read(path, options, findings, "\t")


def read_csv(path: Path, options: Options, findings: Findings) -> Iterator[Row]:
    return _read(path, options, findings, ",;\t|")


def _read(path: Path, options: Options, findings: Findings, usual: str) -> Iterator[Row]:
    def lines() -> Iterator[str]:
        # The csv module would end a row at a carriage return.
        for line in read_lines(path, options.encoding or "utf-8"):
            yield line.replace("\r", " ") + "\n"

    csv.field_size_limit(MAX_LINE_CHARACTERS)
    top = list(islice(lines(), HEADER_WITHIN_LINES))
    if not any(map(str.strip, top)):
        raise InputError(f"{path} is empty, or starts with {HEADER_WITHIN_LINES} empty lines.")
    shape = _by_header(top, path, options) or _by_position(top, path, options, usual)
    source, target = shape.sides
    names = [repr(shape.header[side]) if shape.header else str(side + 1) for side in shape.sides]
    findings.note(
        f"{f'header on line {shape.header_line}' if shape.header else 'no header'}; "
        f"column {names[0]} is {options.pair.source}, {names[1]} is {options.pair.target}"
    )
    group = _group_column(shape, path, options)
    if group is not None:
        findings.note(
            f"grouped by column {repr(shape.header[group]) if shape.header else group + 1}"
        )
    quotes = options.quotes or (
        quotes_in(lines(), str(path)) if shape.delimiter == "\t" else Quotes.CSV
    )
    for number, cells in _records(lines(), shape.delimiter, quotes, path):
        if number <= shape.header_line or (shape.header and cells == shape.header):
            continue
        if len(cells) > shape.width:
            raise InputError(
                f"{path}, line {number}: {len(cells)} cells, where the table has {shape.width} "
                f"columns. Quote the text that holds {shape.delimiter!r}, or name every column."
            )
        cells += [""] * (shape.width - len(cells))
        yield Row(
            cells[source], cells[target], "" if group is None else labels.group_of(cells[group])
        )


def _records(
    lines: Iterable[str], delimiter: str, quotes: Quotes, path: Path, strict: bool = True
) -> Iterator[_Record]:
    """Rows with their first line's number. Empty rows and empty last cells are left out."""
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
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: a quoted cell is not closed properly ({error}). Double the "
            "quotes inside a quoted cell, or give --quotes text if no cell is quoted."
        ) from None


def _by_header(top: list[str], path: Path, options: Options) -> _Shape | None:
    numbers = _column_numbers(options)
    for number, line in enumerate(top, 1):
        for delimiter in "\t" if "\t" in line.strip() else _DELIMITERS:
            for _, cells in _records([line], delimiter, Quotes.CSV, path, strict=False):
                if numbers:
                    named = [cell for side, cell in enumerate(cells) if side in numbers]
                    found = labels.side_positions(named, replace(options, columns=None), "")
                    sides = numbers if found else None
                else:
                    sides = labels.side_positions(cells, options, f"{path}, line {number}")
                if sides:
                    width = len(next(csv.reader([line], delimiter=delimiter)))
                    return _Shape(delimiter, sides, max(width, len(cells)), cells, number)
    return None


def _by_position(top: list[str], path: Path, options: Options, delimiters: str) -> _Shape:
    """A table with no header: two columns in the order of the pair, or those given by number."""
    numbers, shapes = _column_numbers(options), []
    for delimiter in delimiters if numbers or not options.columns else "":
        quotes = options.quotes or (Quotes.TEXT if delimiter == "\t" else Quotes.CSV)
        rows = [cells for _, cells in _records(top, delimiter, quotes, path, strict=False)]
        width = max(map(len, rows), default=0)
        if numbers and width > max(numbers):
            shapes.append(_Shape(delimiter, numbers, width, []))
        elif not numbers and _is_bare(rows, options):
            shapes.append(_Shape(delimiter, [0, 1], width, []))
    if len(shapes) == 1:
        return shapes[0]
    if shapes:
        raise InputError(
            f"{path} has no header, and both {shapes[0].delimiter!r} and {shapes[1].delimiter!r} "
            f"could separate its columns. Add a header that names {options.pair.source} and "
            f"{options.pair.target}."
        )
    records = list(_records(top, delimiters[0], Quotes.TEXT, path)) or [(1, [])]
    number, cells = next((record for record in records if len(record[1]) != 2), records[0])
    raise InputError(
        f"{path}: no header names {' and '.join(options.columns or options.pair.languages)}, and "
        f"it is not a bare table of two columns: line {number} reads {cells!r:.100}. Add such a "
        "header, or choose the columns with --columns NAME,NAME or --columns 1,2."
    )


def _is_bare(rows: list[list[str]], options: Options) -> bool:
    """Whether rows have two columns, and do not start with the names of other languages."""
    widths = [len(cells) for cells in rows]
    if not widths or not widths[0] == max(widths) == 2 or 2 * widths.count(2) <= len(widths):
        return False
    named = any(labels.matching(language, rows[0]) for language in options.pair.languages)
    return not named and not all(map(labels.is_language, rows[0]))


def _column_numbers(options: Options) -> list[int] | None:
    with suppress(ValueError):
        numbers = [int(column) - 1 for column in options.columns or ()]
        if numbers and min(numbers) >= 0:
            return numbers
    return None


def _group_column(shape: _Shape, path: Path, options: Options) -> int | None:
    if options.group_by and options.group_by.isdecimal():
        column = int(options.group_by) - 1 if 0 < int(options.group_by) <= shape.width else None
    else:
        column = labels.group_position(shape.header, options)
    if column is None and options.group_by:
        raise labels.missing_group(path, options, shape.header)
    return column
