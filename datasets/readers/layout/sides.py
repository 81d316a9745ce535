"""Which field of a table or a record is which side, by its name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.layout.file_names import side_of
from damt_bench.datasets.readers.layout.headings import ColumnHeading, heading
from damt_bench.datasets.readers.layout.language_names import (
    is_language,
    is_ordinary_word,
    matching,
)
from damt_bench.datasets.readers.rows import ReadingOptions
from damt_bench.datasets.text.languages import Pair

_CHOOSE = "Choose with --columns, by name or by number"
CURE = "Change --pair, or give the sides in its order with --columns."


@dataclass
class Sides:
    """The fields of the pair's source and target."""

    positions: list[int]
    basis: str
    """`languages`, `roles` (source and target, in that order), `choice` or `position`."""


def find_sides(names: Sequence[str], options: ReadingOptions, place: str) -> Sides | None:
    """Return the two sides among column names or keys, if both are there."""

    def single(found: list[list[int]], cure: str = _CHOOSE) -> list[int]:
        found = [sorted({*each} - {*synonyms_of(each[0], names, options)}) for each in found]
        return labels.single_positions(found, names, place, cure)

    if options.columns:
        keys, chosen = list(map(labels.as_key, names)), map(labels.as_key, options.columns)
        found = [[i for i, key in enumerate(keys) if key == column] for column in chosen]
        cure = "Rename one, or choose by number with --columns"
        return chosen_sides(single(found, cure), names, options, place) if all(found) else None
    headings = list(map(heading, names))
    by_language = [_with_language(code, headings) for code in options.pair.languages]
    if all(by_language) and by_language[0] != by_language[1]:
        return Sides(single(by_language), "languages")
    by_role = [_with_role(role, headings) for role in (0, 1)]
    if all(by_role):
        positions = single(by_role)
        stated = [_stated_side(names[position], options.pair, place) for position in positions]
        if stated == [None, None]:
            return Sides(positions, "roles")
        if stated[0] == stated[1]:
            raise labels.OtherPairError(
                f"{place}: both sides are named as one language. {_CHOOSE}."
            )
        return Sides(positions[:: -1 if stated[0] == 1 or stated[1] == 0 else 1], "languages")
    # In a header such as `Source, German`, the column that has no language is in the other one.
    unnamed = [i for found in by_role for i in found if not headings[i].language]
    others = {each.language for each in headings if each.language and is_language(each.language)}
    for side in (0, 1):
        if by_language[side] and not by_language[1 - side] and unnamed and len(others) <= 1:
            return Sides(single([by_language[side], unnamed][:: 1 - 2 * side]), "languages")
    return None


def synonyms_of(first: int, names: Sequence[str], options: ReadingOptions) -> list[int]:
    """Return the later columns of a glossary that repeat a name, or are named for its synonyms."""
    own = heading(names[first])
    if options.split != "glossary" or (own.role is None and not own.language):
        return []
    bare = [re.sub(r"[\W\d_]|synonyms?|terms?", "", name.casefold()) for name in names]
    later = [index for index in range(first + 1, len(names)) if bare[index] == bare[first]]
    return [index for index in later if heading(names[index]).role == own.role]


def chosen_sides(
    positions: list[int], names: Sequence[str], options: ReadingOptions, place: str
) -> Sides:
    """Return the user's choice, or refuse it if the header has it the other way round."""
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
    """Return whether a cell reads like the name of a column of text."""
    found = heading(label)
    if found.language and found.role is None:
        return side_of(found.language, pair) is not None or is_language(found.language)
    return found.holds == "text" and (not found.language or is_language(found.language))


def _with_language(code: str, headings: Sequence[ColumnHeading]) -> list[int]:
    """Find a language's columns. `id` and `No` give way to a plainer name of that language."""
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
    """Return whether a word beside a role is a language, and not the `id` of a row."""
    return is_language(language) or (is_ordinary_word(language) and language.lower() != "id")


def _stated_side(name: str, pair: Pair, place: str) -> int | None:
    language = heading(name).language
    if language and side_of(language, pair) is None:
        raise labels.OtherPairError(
            f"{place}: {name!r} is neither {' nor '.join(pair.languages)}. {CURE}"
        )
    return side_of(language, pair)
