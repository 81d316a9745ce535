"""Spreadsheets of Excel and LibreOffice: each visible sheet that has both sides."""

import datetime
import pickle
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout import grids, labels
from damt_bench.datasets.readers.layout.grids import HEADER_WITHIN_LINES, NumberedCells, Shape
from damt_bench.datasets.readers.layout.splits import table_split
from damt_bench.datasets.readers.limits import MAX_COMPRESSION_RATIO
from damt_bench.datasets.readers.lines import whole_file
from damt_bench.datasets.readers.rows import Findings, MarkedRow, ReadingOptions, Row

_CELLS_PROGRAM = str(Path(__file__).with_name("workbook_cells.py"))
_LEAST_MEMORY_BYTES, _MOST_MEMORY_BYTES = 256 << 20, 8 << 30


class _Spelled(str):
    """A number or a date, whose format in the sheet the library does not tell."""


def read_workbook(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    sheets = dict(_sheets(path, findings))
    if not sheets:
        raise InputError(f"{path} is empty, or all of its sheets are hidden.")
    splits = {name: table_split(name, path, is_chosen=True) for name in sheets}
    chosen = {name: replace(options, split=splits[name] or options.split) for name in sheets}
    shapes: dict[str, Shape | None] = {}
    refusals: list[InputError] = []
    for name, rows in sheets.items():
        try:
            given = rows[:HEADER_WITHIN_LINES], chosen[name], f"{path}, sheet {name!r}, row"
            shapes[name] = grids.by_header(*given) or grids.by_wordy_header(*given)
        except labels.OtherPairError as error:
            refusals.append(error)
    # Beside sheets with a header, two bare columns are more likely notes than pairs.
    if not any(shapes.values()):
        shapes = {name: _bare_shape(sheets[name], options) for name in shapes}
    has_read = False
    for name, rows in sheets.items():
        try:
            if not (shape := shapes.get(name)):
                raise grids.no_sides(rows, options, f"{path}, sheet {name!r}", "row")
            pairs = list(grids.read_grid(rows, shape, path, chosen[name], findings, name))
        except InputError as error:
            if shape and not isinstance(error, labels.OtherPairError):
                raise
            refusals.append(error)
            findings.note(f"sheet {name!r} is not read: it does not name both sides")
            findings.skipped["on a sheet without both sides"] += len(rows)
            continue
        has_read = True
        if count := sum(isinstance(side, _Spelled) for row in pairs for side in row[:2]):
            findings.note(f"sheet {name!r}: {count:,} numbers and dates are read without formats")
        split = table_split(name, path, bool(options.split))
        for row in pairs:
            own, preferred_terms = getattr(row, "split", ""), getattr(row, "preferred_terms", 0)
            yield MarkedRow.of(row, own or split, preferred_terms) if split else row
    if not has_read:
        raise refusals[0]


def _bare_shape(rows: list[NumberedCells], options: ReadingOptions) -> Shape | None:
    """Find two columns with no header. They may stand anywhere, but with nothing beside them."""
    width = max(len(cells) for _, cells in rows)
    margin = 0 if options.columns else max(0, width - 2)
    if any(cell.strip() for _, cells in rows for cell in cells[:margin]):
        return None
    top = [(number, cells[margin:]) for number, cells in rows[:HEADER_WITHIN_LINES]]
    if shape := grids.by_position(top, options):
        shape.sides.positions = [margin + position for position in shape.sides.positions]
    return shape and Shape(shape.sides, width, [])


def _sheets(path: Path, findings: Findings) -> Iterator[tuple[str, list[NumberedCells]]]:
    content = whole_file(path)
    memory = min(_MOST_MEMORY_BYTES, _LEAST_MEMORY_BYTES + MAX_COMPRESSION_RATIO * len(content))
    program = [sys.executable, "-P", _CELLS_PROGRAM, str(memory)]
    done = subprocess.run(program, input=content, capture_output=True, check=False)
    complaint = done.stderr.decode(errors="replace").strip()
    if done.returncode and re.search("(?i)memory|limit exceeded", complaint):
        raise InputError(
            f"{path} takes over {memory >> 20:,} MiB to read, which a table of its size does not. "
            "Delete its stray cells, far below or beside the table, or save it as CSV."
        )
    if done.returncode:
        raise InputError(
            f"{path} cannot be read as a workbook ({complaint.rpartition('Error: ')[2][:100]}). "
            "Save it again as .xlsx without a password. If it is text, give --input-format."
        )
    for name, is_visible, values in pickle.loads(done.stdout):
        shown = ((number, grids.trimmed(list(map(_shown, row)))) for number, row in values)
        rows = [(number, cells) for number, cells in shown if cells]
        if rows and not is_visible:
            findings.note(f"sheet {name!r} is not read: it is hidden")
            findings.skipped["on a hidden sheet"] += len(rows)
        elif rows:
            yield name, rows


def _shown(value: object) -> str:
    """Spell a value as the General format shows it, and a date as in ISO 8601."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return _Spelled(str(value).upper())
    if isinstance(value, float):
        return _Spelled(f"{value:.15g}".upper())
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return _Spelled(value)
