"""Rows of cells, from a text table or a sheet: find the header, and read the pairs below it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.layout.file_names import side_of
from damt_bench.datasets.readers.layout.headings import heading, key_words
from damt_bench.datasets.readers.layout.language_names import is_language, is_ordinary_word, named
from damt_bench.datasets.readers.layout.row_maker import RowMaker
from damt_bench.datasets.readers.layout.sides import Sides, chosen_sides, find_sides, names_a_side
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row

HEADER_WITHIN_LINES = 30
_CODE = re.compile(r"\s*[A-Za-z]{2}(-[A-Za-z]{2,4})?\s*")
_ROLE_NAMES = ("source", "target")

_Rows = Sequence[list[str]]
NumberedCells = tuple[int, list[str]]
"""A row that is not empty, with its number, and without its empty last cells."""


@dataclass(frozen=True)
class Shape:
    sides: Sides
    width: int
    header: list[str]
    header_line: int = 0
    """The header's line, or the last of its two lines. It is 0 if there is none."""
    rows_above: int = 0


def trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def by_header(top: Sequence[NumberedCells], options: ReadingOptions, place: str) -> Shape | None:
    """Find the first of the top rows that names both sides, and is no row of data."""
    for index, (number, cells) in enumerate(top):
        here, below = f"{place} {number}", [row for _, row in top[index + 1 :]]
        if _holds_language_values(cells, below or [row for _, row in top[:index]], options):
            continue
        try:
            sides = _sides(cells, [] if index else below, options, here)
        except labels.OtherPairError:
            if index and len(top[index - 1][1]) >= len(cells):
                continue
            raise
        if not sides or _is_glossary_entry(cells, sides):
            continue
        if index and _could_be_data(top[index - 1], top[index], sides):
            left, right = map(heading, _at(cells, sides))
            if left.role == right.role and not left.language and not right.language:
                continue
            raise InputError(
                f"{here}: {cells!r:.80} may be the header, or a row of data like the one above it. "
                "Put the header first, or leave an empty row between it and the title."
            )
        # There may be a second header, such as en-US and de-DE below Source and Target.
        if below and all(_is_code(cell, options) for cell in _at(below[0], sides)):
            second = _joined(cells, below[0], sides)
            if found := find_sides(second, replace(options, columns=None), here):
                if options.columns:
                    found = chosen_sides(sides.positions, second, options, here)
                cells, sides, number = second, found, top[index + 1][0]
                below = below[1:]
        _refuse_row_numbers(cells, sides, below, here)
        return Shape(sides, len(cells), cells, number, index)
    return None


def by_wordy_header(top: Sequence[NumberedCells], options: ReadingOptions, at: str) -> Shape | None:
    """Find a header such as `German version, English version` in the first row of several cells."""
    index = next((index for index, (_, cells) in enumerate(top) if len(cells) > 1), None)
    number, cells = (0, []) if index is None else top[index]
    words = list(map(key_words, cells))
    sides = find_sides(words, replace(options, columns=None), f"{at} {number}")
    if not sides or _at(words, sides) == [cell.strip() for cell in _at(cells, sides)]:
        return None
    # A sentence and its translation name the same role, if they name any.
    first, second = map(heading, _at(words, sides))
    if first.role == second.role is not None and not (first.language and second.language):
        return None
    if numbers := _column_numbers(options):
        sides = chosen_sides(numbers, words + [""] * max(numbers), options, f"{at} {number}")
    elif options.columns:
        return None
    return Shape(sides, len(cells), cells, number, index or 0)


def by_position(top: Sequence[NumberedCells], options: ReadingOptions) -> Shape | None:
    """Find the sides with no header: two columns, DeepL's four, or those given by number."""
    rows = [cells for _, cells in top]
    width = max(map(len, rows), default=0)
    if numbers := _column_numbers(options):
        return Shape(Sides(numbers, "choice"), width, []) if width > max(numbers) else None
    if all(len(cells) == 4 and all(map(_CODE.fullmatch, cells[2:])) for cells in rows) and rows:
        return Shape(Sides([0, 1], "roles"), 4, ["source", "target", "source_lang", "target_lang"])
    pairs = sum(len(cells) == 2 for cells in rows)
    if options.columns or width != 2 or len(rows[0]) != 2 or 2 * pairs <= len(rows):
        return None
    return None if _looks_like_header(rows[0], options) else Shape(Sides([0, 1], "position"), 2, [])


def no_sides(
    top: Sequence[NumberedCells], options: ReadingOptions, name: str, unit: str
) -> InputError:
    number, cells = next((row for row in top if len(row[1]) != 2), top[0] if top else (1, []))
    languages = [heading(cell).language or "" for cell in (top[0][1] if top else ())]
    is_for_others = sum(map(is_language, languages)) > 1 and not options.columns
    return (labels.OtherPairError if is_for_others else labels.NoSidesError)(
        f"{name}: no header names {' and '.join(options.columns or options.pair.languages)}, and "
        f"it is not a bare table of two columns: {unit} {number} reads {cells!r:.100}. Add such a "
        "header, or choose the columns with --columns NAME,NAME or --columns 1,2."
    )


def read_grid(
    rows: Iterable[NumberedCells],
    shape: Shape,
    path: Path,
    options: ReadingOptions,
    findings: Findings,
    sheet: str = "",
) -> Iterator[Row]:
    def maker_for(header: list[str], sides: Sides) -> RowMaker:
        names = header + [""] * (shape.width - len(header))
        maker = RowMaker(names, sides, options, findings, path, sheet=sheet)
        if maker.group is None:
            labels.check_group(path, options, *header)
        return maker

    unit = f"sheet {sheet!r}: header in row" if sheet else "header on line"
    findings.note(f"{unit} {shape.header_line}" if shape.header_line else "no header")
    if shape.rows_above:
        findings.skipped["above the header"] += shape.rows_above
    maker = maker_for(shape.header, shape.sides)
    names = {_folded(cell) for cell in _at(shape.header, shape.sides)} if shape.header else set()
    names |= {labels.as_key(code) for code in options.pair.languages if shape.header}
    for number, cells in rows:
        if number <= shape.header_line:
            continue
        cells += [""] * (shape.width - len(cells))
        first, second = maker.sides.positions
        # Tables that were joined bring their headers along, and not always in one order.
        if names and _folded(cells[first]) in names and _folded(cells[second]) in names:
            again = _sides(cells, [], options, f"{path}, line {number}")
            if again or cells[: len(shape.header)] == shape.header:
                findings.skipped["repeated header"] += 1
                maker = maker_for(cells, again) if again else maker
                continue
        yield from maker.rows(cells.__getitem__)


def _folded(cell: str) -> str:
    return labels.as_key(cell[:100].lstrip("\ufeff"))


def _at(cells: Sequence[str], sides: Sides) -> list[str]:
    return [cells[position] if position < len(cells) else "" for position in sides.positions]


def _sides(cells: list[str], below: _Rows, options: ReadingOptions, place: str) -> Sides | None:
    """Return the sides if a row is a header. `below` is empty unless it is the first row."""
    numbers = _column_numbers(options)
    if not numbers:
        return find_sides(cells, options, place)
    if len(cells) <= max(numbers):
        return None
    chosen = [cells[number] for number in numbers]
    heads_numbers = any(_heads_numbers(i, cells, below) for i in range(len(cells)))
    is_header = heads_numbers or all(names_a_side(cell, options.pair) for cell in chosen)
    if not is_header or _is_glossary_entry(cells, Sides(numbers, "choice")):
        return None
    return chosen_sides(numbers, cells, options, place)


def _heads_numbers(column: int, cells: list[str], below: _Rows) -> bool:
    numbers = (column < len(row) and row[column].strip().isdecimal() for row in below)
    return len(below) > 1 and not any(map(str.isdecimal, cells[column])) and all(numbers)


def _is_code(cell: str, options: ReadingOptions) -> bool:
    return side_of(cell, options.pair) is not None or is_language(cell)


def _holds_language_values(cells: list[str], below: _Rows, options: ReadingOptions) -> bool:
    """Detect a row such as `1,en,de,Open,Öffnen`, by languages in the same places below it."""
    columns = [i for i, cell in enumerate(cells) if side_of(cell, options.pair) is not None]
    return (len(cells) > len(columns) > 0 and len(below) > 0) and all(
        column < len(row) and (_is_code(row[column], options) or is_ordinary_word(row[column]))
        for row in below[:3]
        for column in columns
    )


def _is_glossary_entry(cells: list[str], sides: Sides) -> bool:
    """Detect two names for one side, such as `German, Deutsch`, which translate each other."""
    first, second = (heading(cell) for cell in _at(cells, sides))
    if first.language and second.language:
        return named(first.language) == named(second.language) and sides.basis == "choice"
    return first.role == second.role is not None and first.is_weak == second.is_weak is False


def _could_be_data(above: NumberedCells, header: NumberedCells, sides: Sides) -> bool:
    cells = above[1]
    is_full = len(cells) >= len(header[1]) and all(map(str.strip, _at(cells, sides)))
    return is_full and above[0] == header[0] - 1 and not cells[0].rstrip().endswith(":")


def _joined(header: list[str], second: list[str], sides: Sides) -> list[str]:
    joined = list(header)
    for position in sides.positions:
        role = heading(header[position]).role
        joined[position] = second[position] + ("" if role is None else f" ({_ROLE_NAMES[role]})")
    return joined


def _refuse_row_numbers(cells: list[str], sides: Sides, below: _Rows, place: str) -> None:
    for position in sides.positions if sides.basis == "languages" else ():
        if is_ordinary_word(cells[position]) and _heads_numbers(position, cells, below):
            raise InputError(
                f"{place}: {cells[position]!r} holds numbers, and no other column is named for "
                "that language. Choose the sides with --columns."
            )


def _looks_like_header(cells: list[str], options: ReadingOptions) -> bool:
    """Return whether the first row of two bare columns names a side, but not both of ours."""
    if _is_glossary_entry(cells, Sides([0, 1], "choice")):
        return False
    found = list(map(heading, cells))
    languages = [each.language for each in found if each.language]
    sure = [each for each in languages if is_language(each, options.pair.languages)]
    return (
        any(len(each.partition(",")[0]) > 3 for each in sure)
        # Ja and Hi are words, while fr and FR are codes.
        or (bool(sure) and len(languages) == 2 and not any(map(str.istitle, languages)))
        or any(len(each) <= 3 and side_of(each, options.pair) is not None for each in languages)
        or any(each.role is not None and not each.is_weak and not each.language for each in found)
        or all(each.holds and not each.language for each in found)
        or cells == ["0", "1"]
        or len({named(key_words(cell)) for cell in cells if is_language(key_words(cell))}) == 2
    )


def _column_numbers(options: ReadingOptions) -> list[int] | None:
    numbers = [int(column) - 1 if column.isdecimal() else -1 for column in options.columns or [""]]
    return numbers if min(numbers) >= 0 else None
