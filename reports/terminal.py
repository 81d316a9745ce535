"""A report as plain text. Wide tables wrap their words and then split, but lose nothing."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from damt_bench.reports.document import Block, Heading, Paragraph, Table, visible

WIDTH = 100
GAP = "  "
_NARROWEST_WRAPPED = 12


def print_blocks(blocks: Iterable[Block]) -> None:
    width = min(WIDTH, shutil.get_terminal_size().columns) if sys.stdout.isatty() else WIDTH
    encoding = sys.stdout.encoding or "utf-8"
    print(to_text(blocks, width).encode(encoding, "backslashreplace").decode(encoding), end="")


def to_text(blocks: Iterable[Block], width: int = WIDTH) -> str:
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            title = visible(block.text)
            parts.append(
                f"{title}\n{('=' if block.level < 3 else '-') * min(width, cell_len(title))}"
            )
        elif isinstance(block, Paragraph):
            parts.append("\n".join(_wrap(block.text, width)))
        elif isinstance(block, Table):
            parts += ["\n".join(lines) for lines in _tables(block, width)]
            parts += ["\n".join(_with_command(verdict, width)) for verdict in block.verdicts]
            if block.notes:
                lines = [line for note in block.notes for line in _wrap(note, width, GAP)]
                parts.append("\n".join(lines))
    return "\n\n".join(parts) + "\n"


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        visible(text),
        width,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _with_command(text: str, width: int) -> list[str]:
    """A command at the end gets a line of its own, unbroken, so that it can be copied."""
    before, found, command = text.partition(" `damt-bench ")
    if not (found and command.endswith("`")):
        return _wrap(text, width)
    return [*_wrap(before, width), f"{GAP}damt-bench {visible(command[:-1])}"]


def _tables(table: Table, width: int) -> Iterator[list[str]]:
    room = [" " * table.marked(column) for column in range(len(table.header))]
    headers = [
        [visible(title) + pad for title, pad in zip(titles, room, strict=True)]
        for titles in (*table.above, table.header)
    ]
    indent = GAP * any(isinstance(row, str) for row in table.rows)
    rows: list[list[str] | str] = [*headers]
    for row in table.rows:
        if isinstance(row, str):
            rows.append(visible(row))
        else:
            texts = [visible(it.text) + (it.mark or pad) for it, pad in zip(row, room, strict=True)]
            rows.append([indent + texts[0], *texts[1:]])
    grid = [row for row in rows if isinstance(row, list)]
    widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
    for column in range(1, table.text_columns):
        excess = sum(widths) + len(GAP) * (len(widths) - 1) - width
        longest = max(cell_len(word) for row in grid for word in ["", *row[column].split()])
        least = min(widths[column], max(longest, _NARROWEST_WRAPPED))
        widths[column] = max(least, widths[column] - max(0, excess))

    for columns in _fitting(widths, width):
        lines: list[str] = []
        for entry in rows:
            if isinstance(entry, str):
                lines.append(entry)
            else:
                lines += _lines(entry, columns, widths, table.text_columns)
            if entry is headers[-1]:
                lines.append("-" * (sum(widths[it] + len(GAP) for it in columns) - len(GAP)))
        yield lines


def _fitting(widths: Sequence[int], width: int) -> Iterator[list[int]]:
    """Runs of columns that fit, each led by the first column."""
    if widths[0] > 0.75 * width:
        # Splitting cannot help beside so long a name.
        yield list(range(len(widths)))
        return
    columns = [0]
    for column in range(1, len(widths)):
        used = sum(widths[it] + len(GAP) for it in columns)
        if len(columns) > 1 and used + widths[column] > width:
            yield columns
            columns = [0]
        columns.append(column)
    yield columns


def _lines(
    texts: Sequence[str], columns: Sequence[int], widths: Sequence[int], text_columns: int
) -> Iterator[str]:
    wrapped = [
        _wrap(texts[column], widths[column]) if 0 < column < text_columns else [texts[column]]
        for column in columns
    ]
    for parts in zip_longest(*wrapped, fillvalue=""):
        padded = []
        for column, part in zip(columns, parts, strict=True):
            space = " " * (widths[column] - cell_len(part))
            padded.append(part + space if column < text_columns else space + part)
        yield GAP.join(padded).rstrip()
