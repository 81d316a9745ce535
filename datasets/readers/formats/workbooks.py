"""Spreadsheets of Excel and LibreOffice: each visible sheet that has both sides."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.archives import DAMAGE
from damt_bench.datasets.readers.formats import grids
from damt_bench.datasets.readers.formats.grids import HEADER_WITHIN_LINES, NumberedCells, Shape
from damt_bench.datasets.readers.layout.file_names import split_called
from damt_bench.datasets.readers.layout.sides import OtherPairError
from damt_bench.datasets.readers.limits import (
    MAX_SHEET_CELLS,
    MAX_WORKBOOK_BYTES,
    check_unpacked_size,
)
from damt_bench.datasets.readers.lines import open_bytes
from damt_bench.datasets.readers.rows import Findings, MarkedRow, ReadingOptions, Row

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)><(?!/)')


class _Spelled(str):
    """A number or a date, whose format in the sheet the library does not tell."""


def read_workbook(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    sheets = dict(_sheets(path, findings))
    if not sheets:
        raise InputError(f"{path} is empty, or all of its sheets are hidden.")
    shapes: dict[str, Shape | None] = {}
    refusals: list[InputError] = []
    for name, rows in sheets.items():
        try:
            top = rows[:HEADER_WITHIN_LINES]
            shapes[name] = grids.by_header(top, options, f"{path}, sheet {name!r}, row")
        except OtherPairError as error:
            refusals.append(error)
    # Beside sheets with a header, two bare columns are more likely notes than pairs.
    if not any(shapes.values()):
        shapes = {name: _bare_shape(sheets[name], options) for name in shapes}
    has_read = False
    for name, rows in sheets.items():
        try:
            if not (shape := shapes.get(name)):
                raise grids.no_sides(rows, options, f"{path}, sheet {name!r}", "row")
            pairs = list(grids.read_grid(rows, shape, path, options, findings, name))
        except InputError as error:
            if shape and not isinstance(error, OtherPairError):
                raise
            refusals.append(error)
            findings.note(f"sheet {name!r} is not read: it does not name both sides")
            findings.skipped["on a sheet without both sides"] += len(rows)
            continue
        has_read = True
        if count := sum(isinstance(side, _Spelled) for row in pairs for side in row[:2]):
            findings.note(f"sheet {name!r}: {count:,} numbers and dates are read without formats")
        split = split_called(name)
        for row in pairs:
            is_marked = split in ("train", "dev", "test") and not isinstance(row, MarkedRow)
            yield MarkedRow.of(row, split) if split and is_marked else row
    if not has_read:
        raise refusals[0]


def _bare_shape(rows: list[NumberedCells], options: ReadingOptions) -> Shape | None:
    """The table may start in any column, and a note beside it is a third column."""
    width = max(len(cells) for _, cells in rows)
    margin = 0 if options.columns else max(0, width - 2)
    if any(cell.strip() for _, cells in rows for cell in cells[:margin]):
        return None
    top = [(number, cells[margin:]) for number, cells in islice(rows, HEADER_WITHIN_LINES)]
    if shape := grids.by_position(top, options):
        shape.sides.positions = [margin + position for position in shape.sides.positions]
        return Shape(shape.sides, width, [])
    return None


def _sheets(path: Path, findings: Findings) -> Iterator[tuple[str, list[NumberedCells]]]:
    with open_bytes(path) as stream:
        content = stream.read(MAX_WORKBOOK_BYTES + 1)
    try:
        _check_size(content, path)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for sheet in workbook.sheets_metadata:
            if sheet.typ != SheetTypeEnum.WorkSheet:
                continue
            values = workbook.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
            numbered = enumerate((grids.trimmed(list(map(_shown, row))) for row in values), 1)
            rows = [(number, cells) for number, cells in numbered if cells]
            if rows and sheet.visible != SheetVisibleEnum.Visible:
                findings.note(f"sheet {sheet.name!r} is not read: it is hidden")
                findings.skipped["on a hidden sheet"] += len(rows)
            elif rows:
                yield sheet.name, rows
    except (CalamineError, *DAMAGE) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx without a "
            "password. If it is a text table, say so with --input-format."
        ) from None


def _check_size(content: bytes, path: Path) -> None:
    """The library holds a sheet whole, with the empty cells between the filled ones."""
    too_large = InputError(f"{path} holds over {MAX_WORKBOOK_BYTES >> 30} GiB. Save it as CSV.")
    if len(content) > MAX_WORKBOOK_BYTES:
        raise too_large
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked_size(str(path), len(content), unpacked)
        if unpacked > MAX_WORKBOOK_BYTES:
            raise too_large
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                letters, height = b"", 0
                for cell in _FILLED_CELL.finditer(archive.read(name)):
                    letters, height = max(letters, cell[1].rjust(3, b"@")), int(cell[2])
                width = sum((x - ord("@")) * 26**n for n, x in enumerate(reversed(letters)))
                if width * height > MAX_SHEET_CELLS:
                    column = letters.decode().lstrip("@")
                    raise InputError(
                        f"{path} has a sheet that reaches column {column} and "
                        f"row {height:,}, over {MAX_SHEET_CELLS:,} cells. Delete its stray cells."
                    )


def _shown(value: object) -> str:
    """As a cell with the General format shows it. Dates are written as in ISO 8601."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return _Spelled(str(value).upper())
    if isinstance(value, float):
        return _Spelled(f"{value:.15g}".upper())
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    return _Spelled(value)
