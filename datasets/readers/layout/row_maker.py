"""Turning the fields of a table or a record into rows, by their values and their file's name."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.layout.file_names import read_name, side_of
from damt_bench.datasets.readers.layout.headings import heading
from damt_bench.datasets.readers.layout.language_names import is_language, named
from damt_bench.datasets.readers.layout.sides import CURE, Sides, synonyms_of
from damt_bench.datasets.readers.layout.splits import table_split
from damt_bench.datasets.readers.layout.statuses import Term, status_field, usable_rows
from damt_bench.datasets.readers.rows import Findings, MarkedRow, ReadingOptions, Row

_SHOWN_NAMES = 8


@dataclass
class RowMaker:
    """Turns the fields under one header, or one set of keys, into rows."""

    names: Sequence[str]
    sides: Sides
    options: ReadingOptions
    findings: Findings
    path: Path
    kind: str = "column"
    sheet: str = ""

    def __post_init__(self) -> None:
        headings, positions = list(map(heading, self.names)), self.sides.positions
        self.group = labels.group_position(self.names, self.options)
        self._split = next((i for i, each in enumerate(headings) if each.holds == "split"), None)
        self._language_fields = [
            (index, each)
            for index, each in enumerate(headings)
            if each.holds in ("language", "direction") and self.sides.basis != "languages"
        ]
        self._directions: set[tuple[tuple[int | None, int | None], ...]] = set()
        self._positions = functools.lru_cache(maxsize=256)(self._positions_by_values)
        self._split_called = functools.lru_cache(maxsize=256)(table_split)
        self._is_glossary = self.options.split == "glossary"
        self._terms = {
            first: [first, *synonyms_of(first, self.names, self.options)] for first in positions
        }
        self._statuses = {i: self._statuses_of(i) for terms in self._terms.values() for i in terms}
        if self.sides.basis == "languages":
            stated = [headings[index].language for index in positions]
            labels.check_scripts(self.options.pair.languages, stated, self.options, self.path)
        if self.group is not None:
            self._note(f"grouped by {self.kind} {self._called(self.group)}")
        used = {*self._statuses, self.group, self._split, *dict(self._language_fields)}
        used |= {i for each in self._statuses.values() for i in each if status_field(self.names[i])}
        if unread := [repr(n[:30]) for i, n in enumerate(self.names) if n and i not in used]:
            more = ", …" if len(unread) > _SHOWN_NAMES else ""
            self._note(f"not read: {', '.join(unread[:_SHOWN_NAMES])}{more}")

    def rows(self, cell: Callable[[int], str]) -> list[Row]:
        """Return the pairs in a row of cells, and count what its languages or status rule out."""
        values = tuple([cell(index).strip() for index, _ in self._language_fields])
        if (positions := self._positions(values)) is None:
            self.findings.skipped["in other languages"] += 1
            return []
        group = "" if self.group is None else labels.group_of(cell(self.group))
        rows = [Row(cell(positions[0]), cell(positions[1]), group)]
        if self._is_glossary or any(self._statuses.values()):
            rows = usable_rows([self._side(i, cell) for i in positions], group, self.findings)
        if self._split is None or self._is_glossary:
            return rows
        split = self._split_called(cell(self._split), self.path, bool(self.options.split))
        return [MarkedRow.of(row, split) for row in rows]

    def _side(self, first: int, cell: Callable[[int], str]) -> list[Term]:
        filled = [index for index in self._terms[first] if cell(index).strip()] or [first]
        return [(cell(i), [(self.names[s], cell(s)) for s in self._statuses[i]]) for i in filled]

    def _statuses_of(self, term: int) -> list[int]:
        """Return the fields that may rule out a term or sentence. In a glossary, any note may."""
        own, found = heading(self.names[term]), []
        counts, nearest = Counter(self.names), None
        for index, name in enumerate(self.names):
            status = status_field(name)
            nearest = index if heading(name).language or index in self._terms else nearest
            is_note = self._is_glossary and not heading(name).holds
            if index in self._terms or not (status or is_note):
                continue
            about = status[1] if status else heading("")
            if about.language and is_language(about.language):
                side = side_of(about.language, self.options.pair)
                is_ours = side is not None and term in self._terms[self.sides.positions[side]]
            else:
                is_ours = about.role is None or own.role in (None, about.role)
            # A repeated field describes the nearest term before it, unless it precedes them all.
            counts[name] = 0 if nearest is None else counts[name]
            if nearest == term if counts[name] > 1 else is_ours:
                found.append(index)
        return found

    def _positions_by_values(self, values: tuple[str, ...]) -> list[int] | None:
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
                marks = " and ".join(repr(value[:30]) for _, value in stated)
                self._note(f"rows marked {marks} are left out")
            return None
        codes = [pair.languages[side or 0] for _, side in sides]
        labels.check_scripts(codes, [value for _, value in stated], self.options, self.path)
        positions, why = self.sides.positions, ""
        roles = [heading(self.names[i]).role for i in positions]
        if turns and set(roles) == {0, 1}:
            by_role = positions if roles[0] == 0 else positions[::-1]
            positions, why = by_role[::-1] if turns.pop() else by_role, ", by the row's values"
        else:
            self._refuse_mixed(sides)
            if self.sides.basis in ("roles", "position") and (name := self._named_direction()):
                positions, why = positions[:: -1 if name[1] else 1], f", by the name {name[0]}"
        source, target = map(self._called, positions)
        self._note(f"{self.kind} {source} is {pair.source}, {target} is {pair.target}{why}")
        return positions

    def _refuse_mixed(self, sides: Sequence[tuple[int | None, int | None]]) -> None:
        if sides:
            self._directions.add(tuple(sides))
        if len(self._directions) > 1:
            name = self.names[self._language_fields[0][0]]
            raise InputError(
                f"{self.path}: {name!r} says that the rows run in both directions, but not which "
                "side is which. Call the fields source, target, source_lang and target_lang."
            )

    def _named_direction(self) -> tuple[str, bool] | None:
        """Return the nearest name that gives a direction, and whether it is the pair's reverse."""
        pair, place = self.options.pair, str(self.path)
        file = self.path.name.removesuffix(".gz").removesuffix(".xz").rpartition(".")[0]
        for spelled in (self.sheet, file or self.path.name, *self.path.parts[-2:-4:-1]):
            name = read_name(spelled, pair)
            is_own = spelled in (self.sheet, file)
            stated = name.direction or ([name.language] if name.language and is_own else [])
            sides = [side_of(language, pair) for language in stated]
            if None in sides and (name.direction or is_language(stated[0])):
                raise labels.OtherPairError(
                    f"{place}: the name {spelled!r} says {' and '.join(stated)}, which is not "
                    f"{pair}, and no header names the languages. {CURE}"
                )
            if None not in sides:
                codes = [pair.languages[side or 0] for side in sides]
                labels.check_scripts(codes, stated, self.options, place)
            if name.direction:
                return "-".join(name.direction), sides[0] == 1
        return None

    def _called(self, position: int) -> str:
        return repr(self.names[position]) if self.names[position] else str(position + 1)

    def _note(self, text: str) -> None:
        self.findings.note(f"sheet {self.sheet!r}: {text}" if self.sheet else text)
