"""A report as plain text. A table that is too wide leaves out its least important columns."""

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
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else WIDTH
    encoding = sys.stdout.encoding or "utf-8"
    print(to_text(blocks, width).encode(encoding, "backslashreplace").decode(encoding), end="")


def to_text(blocks: Iterable[Block], width: int = WIDTH) -> str:
    """Return the blocks as text. Tables may use the whole width, and prose at most `WIDTH`."""
    parts: list[list[str]] = []
    prose = min(width, WIDTH)
    for block in blocks:
        if isinstance(block, Heading):
            title, rule = visible(block.text), "=" if block.level < 3 else "-"
            parts.append([title, rule * min(width, cell_len(title))])
        elif isinstance(block, Paragraph):
            parts.append(_wrap(block.text, prose))
        elif isinstance(block, Table):
            lines, left_out = _table(block, width)
            parts.append(lines)
            for advice in block.advice:
                # The command stays on one line, so that it can be copied.
                command = [GAP + visible(advice.command)] if advice.command else []
                parts.append([*_wrap(advice.text, prose), *command])
            notes = list(block.notes)
            if left_out:
                notes.append(f"Columns left out for lack of room: {', '.join(left_out)}.")
            parts.append([line for note in notes for line in _wrap(note, prose, GAP)])
    return "\n\n".join("\n".join(lines) for lines in parts if lines) + "\n"


def _wrap(text: str, width: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        visible(text),
        width,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _table(table: Table, width: int) -> tuple[list[str], list[str]]:
    """Return the table's lines, and the titles of the columns that it leaves out."""
    room = [" " if table.marked(column) else "" for column in range(len(table.header))]
    headers = [
        [visible(title) + pad for title, pad in zip(titles, room, strict=True)]
        for titles in (*table.above, table.header)
    ]
    indent = GAP if any(isinstance(row, str) for row in table.rows) else ""
    rows: list[list[str] | str] = [*headers]
    for row in table.rows:
        if isinstance(row, str):
            rows.append(visible(row))
        else:
            padded = zip(row, room, strict=True)
            texts = [visible(cell.text) + (cell.mark or pad) for cell, pad in padded]
            rows.append([indent + texts[0], *texts[1:]])
    columns = list(zip(*(row for row in rows if isinstance(row, list)), strict=True))
    widths = _widths(table, columns, width)

    lines: list[str] = []
    for entry in rows:
        lines += [entry] if isinstance(entry, str) else _lines(entry, widths, table.text_columns)
        if entry is headers[-1]:
            lines.append("-" * _total(widths))
    titles = (" ".join(filter(None, map(str.strip, parts))) for parts in zip(*headers, strict=True))
    return lines, [title for column, title in enumerate(titles) if column not in widths]


def _widths(table: Table, columns: Sequence[Sequence[str]], width: int) -> dict[int, int]:
    """Return the width of each column that is shown.

    The optional columns go first. Then prose is wrapped, and last, numbers go from the right.
    """
    whole = {place: max(map(cell_len, column)) for place, column in enumerate(columns)}
    widths = {place: size for place, size in whole.items() if place not in table.optional}
    for place in reversed(table.optional):
        if _total(widths) + len(GAP) + whole[place] <= width:
            widths[place] = whole[place]
    for place in range(1, table.text_columns):
        if place in widths and (excess := _total(widths) - width) > 0:
            longest = max(map(cell_len, " ".join(columns[place]).split()), default=0)
            least = min(widths[place], max(longest, _NARROWEST_WRAPPED))
            widths[place] = max(least, widths[place] - excess)
    numbers = sorted(place for place in widths if place >= table.text_columns)
    # Leaving out numbers cannot help beside a very long name or word.
    if _total({place: widths[place] for place in widths if place not in numbers[1:]}) <= width:
        while _total(widths) > width:
            del widths[numbers.pop()]
    return dict(sorted(widths.items()))


def _total(widths: dict[int, int]) -> int:
    return sum(widths.values()) + len(GAP) * (len(widths) - 1)


def _lines(texts: Sequence[str], widths: dict[int, int], text_columns: int) -> Iterator[str]:
    wrapped = [
        _wrap(texts[column], width) if 0 < column < text_columns else [texts[column]]
        for column, width in widths.items()
    ]
    for parts in zip_longest(*wrapped, fillvalue=""):
        padded = []
        for (column, width), part in zip(widths.items(), parts, strict=True):
            space = " " * (width - cell_len(part))
            padded.append(part + space if column < text_columns else space + part)
        yield GAP.join(padded).rstrip()
