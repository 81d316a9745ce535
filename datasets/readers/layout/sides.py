"""Which field of a table or a record is which side, by its header, its values and its file."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.layout.file_names import read_name, side_of, split_called
from damt_bench.datasets.readers.layout.headings import ColumnHeading, heading
from damt_bench.datasets.readers.layout.language_names import (
    is_language,
    is_ordinary_word,
    matching,
    named,
)
from damt_bench.datasets.readers.rows import Findings, MarkedRow, ReadingOptions, Row
from damt_bench.datasets.text.languages import Pair

_CHOOSE = "Choose with --columns, by name or by number"
_CURE = "Change --pair, or give the sides in its order with --columns."
_SHOWN_NAMES = 8


class NoSidesError(InputError):
    """A table in which the two sides are not found."""


class OtherPairError(NoSidesError):
    """A table whose header or name says that it is for other languages."""


@dataclass
class Sides:
    """The fields of the pair's source and target."""

    positions: list[int]
    basis: str
    """`languages`, `roles` (source and target, in that order), `choice` or `position`."""


def find_sides(names: Sequence[str], options: ReadingOptions, place: str) -> Sides | None:
    """The two sides among column names or keys, if both are there."""
    if options.columns:
        keys = list(map(labels.as_key, names))
        found = [_where(keys, labels.as_key(column).__eq__) for column in options.columns]
        cure = "Rename one, or choose by number with --columns"
        positions = labels.single_positions(found, names, place, cure)
        return chosen_sides(positions, names, options, place) if positions else None
    headings = list(map(heading, names))
    by_language = [_with_language(code, headings) for code in options.pair.languages]
    if all(by_language) and by_language[0] != by_language[1]:
        positions = labels.single_positions(by_language, names, place, _CHOOSE)
        return Sides(positions, "languages") if positions else None
    by_role = [_with_role(role, headings) for role in (0, 1)]
    if all(by_role):
        positions = labels.single_positions(by_role, names, place, _CHOOSE) or []
        stated = [_stated_side(names[position], options.pair, place) for position in positions]
        if stated == [None, None]:
            return Sides(positions, "roles")
        if stated[0] == stated[1]:
            raise OtherPairError(f"{place}: both sides are named as one language. {_CHOOSE}.")
        return Sides(
            positions[::-1] if stated[0] == 1 or stated[1] == 0 else positions, "languages"
        )
    # As in `Source, German`: the column that has no language is in the other one.
    unnamed = [i for found in by_role for i in found if not headings[i].language]
    others = [h.language for h in headings if h.language and is_language(h.language)]
    for side in (0, 1):
        if by_language[side] and not by_language[1 - side] and unnamed and len(others) <= 1:
            found = [by_language[side], unnamed][:: 1 - 2 * side]
            return Sides(labels.single_positions(found, names, place, _CHOOSE) or [], "languages")
    return None


def chosen_sides(
    positions: list[int], names: Sequence[str], options: ReadingOptions, place: str
) -> Sides:
    """The user's choice, unless the header has it the other way round."""
    chosen = [heading(names[position]) for position in positions]
    stated = [side_of(each.language, options.pair) for each in chosen]
    if stated[0] == 1 or stated[1] == 0:
        raise InputError(
            f"{place}: --columns takes {names[positions[0]]!r} for {options.pair.source} and "
            f"{names[positions[1]]!r} for {options.pair.target}, against their names. Give the "
            "columns in the order of --pair."
        )
    return Sides(positions, "choice")


def names_a_side(label: str, pair: Pair) -> bool:
    """Whether a cell reads like the name of a column of text."""
    found = heading(label)
    if found.language and found.role is None:
        return side_of(found.language, pair) is not None or is_language(found.language)
    return found.holds == "text" and (not found.language or is_language(found.language))


def _where(items: Sequence[str], test: Callable[[str], bool]) -> list[int]:
    return [index for index, item in enumerate(items) if test(item)]


def _with_language(code: str, headings: Sequence[ColumnHeading]) -> list[int]:
    """The `id` and the `No` of a table give way to a plainer name of Indonesian or Norwegian."""
    spelled = [each.language or "" for each in headings]
    plainer = ["" if is_ordinary_word(each) else each for each in spelled]
    return matching(code, plainer) or matching(code, spelled)


def _with_role(role: int, headings: Sequence[ColumnHeading]) -> list[int]:
    found = [
        index
        for index, each in enumerate(headings)
        if each.role == role and each.holds == "text"
        # Source ID and Source file hold no text.
        if not each.language or _is_meant(each.language)
    ]
    return [index for index in found if not headings[index].is_weak] or found


def _is_meant(language: str) -> bool:
    """Beside a role, a short word is a language unless it counts rows."""
    return is_language(language) or (is_ordinary_word(language) and language.lower() != "id")


def _stated_side(name: str, pair: Pair, place: str) -> int | None:
    language = heading(name).language
    if language and side_of(language, pair) is None:
        raise OtherPairError(
            f"{place}: {name!r} is neither {pair.source} nor {pair.target}. {_CURE}"
        )
    return side_of(language, pair)


@dataclass
class RowMaker:
    """Turns the fields under one header, or one set of keys, into rows."""

    names: Sequence[str]
    sides: Sides
    group: int | None
    options: ReadingOptions
    findings: Findings
    path: Path
    kind: str = "column"
    sheet: str = ""
    _directions: set[tuple[str, ...]] = field(default_factory=set)

    def __post_init__(self) -> None:
        headings = list(map(heading, self.names))
        self._split = next((i for i, each in enumerate(headings) if each.holds == "split"), None)
        self._language_fields = [
            (index, each)
            for index, each in enumerate(headings)
            if each.holds in ("language", "direction") and self.sides.basis != "languages"
        ]
        self._turn = functools.lru_cache(maxsize=256)(self._turn_by_values)
        if self.sides.basis == "languages":
            for code, index in zip(self.options.pair.languages, self.sides.positions, strict=True):
                language = headings[index].language or ""
                labels.hold_to_one_script(code, language, self.options, str(self.path))
        if self.group is not None:
            self._note(f"grouped by {self.kind} {self._called(self.group)}")
        used = {*self.sides.positions, self.group, self._split, *dict(self._language_fields)}
        if unread := [repr(n[:30]) for i, n in enumerate(self.names) if n and i not in used]:
            more = ", …" * (len(unread) > _SHOWN_NAMES)
            self._note(f"not read: {', '.join(unread[:_SHOWN_NAMES])}{more}")

    def row(self, cell: Callable[[int], str]) -> Row | None:
        """None, and counted, for a row that says it is in other languages."""
        positions = self._turn(tuple([cell(index).strip() for index, _ in self._language_fields]))
        if positions is None:
            self.findings.skipped["in other languages"] += 1
            return None
        group = "" if self.group is None else labels.group_of(cell(self.group))
        row = Row(cell(positions[0]), cell(positions[1]), group)
        split = self._split is not None and split_called(cell(self._split))
        return MarkedRow.of(row, split) if split in ("train", "dev", "test") else row

    def _turn_by_values(self, values: tuple[str, ...]) -> list[int] | None:
        pair = self.options.pair
        stated: list[tuple[int | None, str]] = []
        for (_, each), value in zip(self._language_fields, values, strict=True):
            if each.holds == "direction":
                stated += enumerate(read_name(value, pair).direction or ())
            elif value and (named(value) or (each.role is not None and not self.options.columns)):
                stated.append((each.role, value))
        sides = [(role, side_of(value, pair)) for role, value in stated]
        turns = {role != side for role, side in sides if role is not None}
        if any(side is None for _, side in sides) or len(turns) > 1:
            if len(self.findings.notes) < _SHOWN_NAMES:
                self._note(
                    f"rows marked {' and '.join(repr(v[:30]) for _, v in stated)} are left out"
                )
            return None
        for (_, side), (_, value) in zip(sides, stated, strict=True):
            labels.hold_to_one_script(
                pair.languages[side or 0], value, self.options, str(self.path)
            )
        positions, why = self.sides.positions, ""
        roles = [heading(self.names[i]).role if self.names else None for i in positions]
        if turns and set(roles) == {0, 1}:
            by_role = positions if roles[0] == 0 else positions[::-1]
            positions, why = by_role[::-1] if turns.pop() else by_role, "the row's values"
        else:
            self._refuse_mixed(sides)
            if self.sides.basis in ("roles", "position") and (name := self._named_direction()):
                positions, why = positions[:: -1 if name[1] else 1], f"the name {name[0]}"
        source, target = map(self._called, positions)
        self._note(
            f"{self.kind} {source} is {pair.source}, {target} is {pair.target}"
            + f", by {why}" * bool(why)
        )
        return positions

    def _refuse_mixed(self, sides: Sequence[tuple[int | None, int | None]]) -> None:
        if sides:
            self._directions.add(tuple(map(str, sides)))
        if len(self._directions) > 1:
            name = self.names[self._language_fields[0][0]]
            raise InputError(
                f"{self.path}: {name!r} says that the rows run in both directions, but not which "
                "side is which. Call the fields source, target, source_lang and target_lang."
            )

    def _named_direction(self) -> tuple[str, bool] | None:
        """The nearest name that gives a direction, and whether that is the pair's reverse."""
        pair, place = self.options.pair, str(self.path)
        file = self.path.name.removesuffix(".gz").removesuffix(".xz").rpartition(".")[0]
        for spelled in (self.sheet, file or self.path.name, *self.path.parts[-2:-4:-1]):
            name = read_name(spelled, pair)
            is_own = spelled in (self.sheet, file)
            stated = name.direction or ([name.language] if name.language and is_own else [])
            sides = [side_of(language, pair) for language in stated]
            if None in sides and (name.direction or is_language(stated[0])):
                raise OtherPairError(
                    f"{place}: the name {spelled!r} says {' and '.join(stated)}, which is not "
                    f"{pair}, and no header names the languages. {_CURE}"
                )
            for side, language in zip(sides, stated, strict=True):
                if side is not None:
                    labels.hold_to_one_script(pair.languages[side], language, self.options, place)
            if name.direction:
                return "-".join(name.direction), sides[0] == 1
        return None

    def _called(self, position: int) -> str:
        name = position < len(self.names) and self.names[position]
        return repr(name) if name else str(position + 1)

    def _note(self, text: str) -> None:
        self.findings.note(f"sheet {self.sheet!r}: " * bool(self.sheet) + text)
