"""Whether the quotation marks of a tab-separated file are text, or a spreadsheet's quoting."""

import csv
from collections.abc import Iterable, Iterator

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.rows import Quotes


def quotes_in(lines: Iterable[str], name: str) -> Quotes:
    """A program that quotes cells leaves no bare quote, and quotes all cells or only for cause."""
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
