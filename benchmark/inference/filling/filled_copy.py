"""Reading a file to translate, and writing the filled copy."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from damt_bench.base.errors import InputError
from damt_bench.base.files import write_file
from damt_bench.base.segments import Flag, Translation
from damt_bench.datasets.readers.lines import whole_file
from damt_bench.datasets.text.languages import Pair
from damt_bench.inference.filling.gettext_file import parse_catalogue
from damt_bench.inference.filling.units import FileToFill, UnfitError
from damt_bench.inference.filling.xliff_file import parse_xliff
from damt_bench.reports.flag_wording import note_on

_PARSERS = {
    **dict.fromkeys((".po", ".pot"), parse_catalogue),
    **dict.fromkeys((".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff", ".xml"), parse_xliff),
}


class FilledUnit(NamedTuple):
    """What became of one empty unit."""

    line: int
    translations: list[Translation]
    refusal: str = ""
    """Why it was left empty, if it was."""


def check_paths(path: Path, to: Path) -> None:
    """Refuse, before any work, files that cannot be filled or written."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a gettext or XLIFF file.")
    if (parse := _PARSERS.get(path.suffix.lower())) is None:
        raise InputError(
            f"{path}: only gettext (.po, .pot) and XLIFF (.xlf, .xliff) files are filled. Convert "
            "a document to one of these with your translation tool, Okapi or po4a. Give plain "
            "text as standard input: damt-bench translate MODEL < FILE > OUTPUT."
        )
    if os.path.lexists(to):
        what = "is the input" if to.exists() and to.samefile(path) else "exists already"
        raise InputError(f"{to} {what}, and is never overwritten. Give --to a new name.")
    if _PARSERS.get(to.suffix.lower()) is not parse:
        ending = ".po" if parse is parse_catalogue else path.suffix
        raise InputError(f"{to} would have the format of {path}. Give it the ending {ending}.")
    folder = next(parent for parent in to.absolute().parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"{to} cannot be written in {folder}. Give --to a name in another folder.")


def read_document(path: Path, pair: Pair) -> FileToFill:
    """Parse a file that has passed `check_paths`."""
    return _PARSERS[path.suffix.lower()](whole_file(path), path, pair)


def fill(
    document: FileToFill, decode: Callable[[list[str]], list[Translation]], to: Path
) -> list[FilledUnit]:
    """Translate the document's empty units, and write it. Equal strings are translated once."""
    sources = list(dict.fromkeys(source for unit in document.units for source in unit.sources))
    translated = dict(zip(sources, decode(sources), strict=True))
    edits, outcomes = [], []
    for unit in document.units:
        translations = [translated[source] for source in unit.sources]
        flags = {flag for translation in translations for flag in translation.flags}
        origins = [(translation.origin, translation.score) for translation in translations]
        try:
            if Flag.EMPTY in flags:
                raise UnfitError("the system gave no translation")
            edits += unit.edits(translations, note_on(origins, flags))
            outcomes.append(FilledUnit(unit.line, translations))
        except UnfitError as error:
            outcomes.append(FilledUnit(unit.line, translations, str(error)))
    write_file(to, document.edited(edits))
    return outcomes
