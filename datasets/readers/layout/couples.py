"""Which files of one side each belong together, and which of two is the source."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.known_formats import stem_and_ending
from damt_bench.datasets.readers.layout.file_names import side_of
from damt_bench.datasets.readers.layout.language_names import is_ordinary_word, matching
from damt_bench.datasets.readers.rows import ReadingOptions
from damt_bench.datasets.readers.user_files import UserFile
from damt_bench.datasets.text.languages import Pair

Couple = tuple[list[UserFile], list[UserFile]]
"""The files of the pair's source and of its target. A side's later files are further references."""


def find_couples(files: Sequence[UserFile], options: ReadingOptions) -> list[Couple]:
    if options.language:
        return []
    pairable = [file for file in files if _may_be_a_side(file, options)]
    families: dict[tuple[Path, str, str], list[UserFile]] = {}
    for file in pairable:
        # Documents in en/ and de/ need not be aligned, but en/train.txt and de/train.txt are.
        is_apart = file.in_side_folder and (not file.folder_language or file.split(options))
        folder = file.path.absolute().parents[1 if is_apart else 0]
        families.setdefault((folder, file.name.stem, file.format), []).append(file)
    couples = [each for family in families.values() for each in _in_family(family, options)]
    if not couples and len(files) == len(pairable) and not any(f.in_folder for f in files):
        couples = _given_alone(files, options)
    return couples


def language_of(file: UserFile) -> str | None:
    """Return a file's own language, or else that of its role: train.en-de.src is English."""
    direction = direction_of(file)
    by_role = direction[file.name.role] if direction and file.name.role is not None else None
    return file.language or by_role


def direction_of(file: UserFile) -> tuple[str, str] | None:
    return file.name.direction or file.folder.direction


def is_for_others(file: UserFile, pair: Pair) -> bool:
    """Return whether its name or folder gives a third language, for it or for its other side."""
    named = [language_of(file), *(direction_of(file) or ())]
    return any(language and side_of(language, pair) is None for language in named)


def is_only_a_word(label: str, pair: Pair) -> bool:
    return is_ordinary_word(label) and side_of(label, pair) is None


def _may_be_a_side(file: UserFile, options: ReadingOptions) -> bool:
    if file.in_folder and _side(file, options.pair) is None:
        return False
    return file.split(options) not in ("mono", "extra")


def _side(file: UserFile, pair: Pair) -> int | None:
    language = language_of(file)
    return side_of(language, pair) if language else file.name.role


def _in_family(family: list[UserFile], options: ReadingOptions) -> Iterator[Couple]:
    sides = []
    for side, code in enumerate(options.pair.languages):
        found = [file for file in family if _side(file, options.pair) == side]
        closest = matching(code, [language_of(file) or code for file in found])
        sides.append([found[index] for index in closest])
    if not all(sides):
        return
    # source.de goes with source.en, and target.de with target.en.
    by_role = [{file.name.role: file for file in found} for found in sides]
    are_two = len(sides[0]) == len(sides[1]) == 2 and set(by_role[0]) == set(by_role[1]) == {0, 1}
    if are_two and family[0].split(options) not in ("dev", "test"):
        yield from (([by_role[0][role]], [by_role[1][role]]) for role in (0, 1))
        return
    for code, found in zip(options.pair.languages, sides, strict=True):
        if len(found) > 1 and not _are_references(found, options):
            raise InputError(
                f"{' and '.join(str(file.path) for file in found)} could each be the {code} side. "
                "Give one file for each side. Only a dev or test set has several references, "
                f"named like test.ref1.{code} and test.ref2.{code}."
            )
    yield _in_order(sides[0]), _in_order(sides[1])


def _are_references(files: Sequence[UserFile], options: ReadingOptions) -> bool:
    """Return whether they are translations of one held-out set. One may lack the word `ref`."""
    roles = [file.name.role for file in files]
    names = {file.path.absolute().parent / stem_and_ending(file.path)[0] for file in files}
    return (
        0 not in roles
        and roles.count(None) <= 1
        and len(names) == len(files)
        and len({file.format for file in files}) == 1
        and len({language_of(file) for file in files} - {None}) <= 1
        and {file.split(options) for file in files} - {None} in ({"dev"}, {"test"})
    )


def _in_order(references: Sequence[UserFile]) -> list[UserFile]:
    return sorted(
        references, key=lambda file: (file.name.role or 0, len(file.path.name), file.path)
    )


def _given_alone(files: Sequence[UserFile], options: ReadingOptions) -> list[Couple]:
    """Couple two files, or a source and its references, whatever else their names say."""
    if len(files) == 2:
        return _two_alone(files[0], files[1], options)
    references = _in_order([file for file in files if file.name.role == 1])
    others = [file for file in files if file.name.role != 1]
    if len(others) != 1 or not references:
        return []
    if not _are_references(references, replace(options, split=others[0].split(options))):
        return []
    couples = [_two_alone(others[0], reference, options) for reference in references]
    if all(found and found[0][0] == others for found in couples):
        return [(others, references)]
    return (
        [(references, others)] if all(found and found[0][1] == others for found in couples) else []
    )


def _two_alone(first: UserFile, second: UserFile, options: ReadingOptions) -> list[Couple]:
    """Couple two files that are given alone, as their names say or else in order."""
    pair, languages = options.pair, [language_of(file) for file in (first, second)]
    # A folder that holds both says nothing if either has a language, or if it is the domain `it`.
    if first.path.parent == second.path.parent and first.folder_language:
        own = [first.name.language, second.name.language]
        languages = own if any(own) or is_only_a_word(first.folder_language, pair) else languages
    for file, language in zip((first, second), languages, strict=True):
        stated = [language] if language else (not any(languages) and direction_of(file)) or ()
        if others := [each for each in stated if side_of(each, pair) is None]:
            raise InputError(
                f"{file.path}: its name or folder says {others[0]}, which is neither {pair.source} "
                f"nor {pair.target}. Change --pair, or rename the file."
            )
    sides = [side_of(language, pair) for language in languages]
    if sides[0] == sides[1] is not None:
        return []
    if sides == [None, None]:
        sides = [first.name.role, second.name.role]
        if sides[0] == sides[1] is not None:
            raise InputError(
                f"{first.path} and {second.path} are named as the same side. Give a source and "
                "its references, or put the languages in their names."
            )
        if sides == [None, None] and (direction := direction_of(first) or direction_of(second)):
            sides = [side_of(language, pair) for language in direction]
    splits = {file.split(options) for file in (first, second)} - {None}
    if len(splits) > 1 or first.format != second.format:
        raise InputError(
            f"{first.path} and {second.path} are named for different "
            f"{'splits' if len(splits) > 1 else 'formats'}. Give the two sides of one text."
        )
    return [([second], [first]) if sides[0] == 1 or sides[1] == 0 else ([first], [second])]
