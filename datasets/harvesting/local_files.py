"""Align a user's documents, given singly or in folders."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting import documents, language_marks
from damt_bench.datasets.harvesting.harvest import Harvest, Harvester
from damt_bench.datasets.harvesting.prose import (
    FOREIGN,
    SOURCE,
    TARGET,
    Document,
    LabelledParagraph,
)
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.text.languages import Pair

_ENOUGH_TO_TELL = 200
_SAMPLE = 50
_CLEAR_DIFFERENCE = 0.3


class Side(NamedTuple):
    """The documents in one language, and the file or folder that holds them."""

    path: Path
    documents: list[Document]


class FilesBySide(NamedTuple):
    """The documents of both languages, and the files that could not be used."""

    source: Side
    target: Side
    passed_over: list[Path]
    is_swapped: bool = False
    """Whether the target language was given first."""


@dataclass(frozen=True)
class DocumentOptions:
    """How a command reads documents."""

    pair: Pair
    encoding: str | None = None
    presplit: bool = False
    """Whether the files have one sentence a line."""


def read_sides(paths: Sequence[Path], reading: DocumentOptions) -> FilesBySide:
    """Read two documents or two folders as a side each, and sort other paths by language."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give documents or folders.")
    if len(paths) == 2 and paths[0].samefile(paths[1]):
        raise InputError(f"{paths[0]} is given twice. Give a document and its translation.")
    if len(paths) != 2 or paths[0].is_dir() != paths[1].is_dir():
        return _sorted_by_language(paths, reading)
    passed_over: list[Path] = []
    sides = [
        Side(path, _documents(path, other, reading, passed_over))
        for path, other in (paths, paths[::-1])
    ]
    is_swapped = _is_swapped(sides, reading.pair)
    source, target = sides[::-1] if is_swapped else sides
    return FilesBySide(source, target, passed_over, is_swapped)


def read_sentences(path: Path, encoding: str | None) -> list[str]:
    """Return every line, blank or not, so that their numbers hold."""
    if documents.format_of(path) not in ("text", None):
        raise InputError(f"{path} is not plain text. Leave out --sentences.")
    return [" ".join(line.split()) for line in read_lines(path, encoding or "utf-8")]


def harvest_sides(sides: FilesBySide, harvester: Harvester) -> Iterator[Harvest]:
    """Yield the documents that match by name, then those that match by content, then the rest."""
    if sides.source.path.is_file():
        yield harvester.align(sides.source.documents[0], sides.target.documents[0], "name")
        return
    sources, targets = (_by_name(side, harvester.pair) for side in (sides.source, sides.target))
    done: set[str | None] = set()

    def remaining(side: Side) -> list[Document]:
        return [document for document in side.documents if document.name not in done]

    for name in filter(targets.__contains__, sources):
        harvest = harvester.align(sources[name], targets[name], "name")
        # Equal names can be chance, as with 1.pdf, 2.pdf and so on.
        if harvest.is_same_document():
            done.update(harvest.names)
            yield harvest
    for harvest in harvester.align_by_content(remaining(sides.source), remaining(sides.target)):
        done.update(harvest.names)
        yield harvest
    for number, side in ((SOURCE, sides.source), (TARGET, sides.target)):
        for document in remaining(side):
            yield harvester.without_translation(document, number)


def _sorted_by_language(paths: Sequence[Path], reading: DocumentOptions) -> FilesBySide:
    """Sort documents into sides by their names, or else by their text."""
    passed_over: list[Path] = []
    found = {
        document.name: document
        for path in paths
        for document in _documents(path.absolute(), None, reading, passed_over)
    }
    top = Path(os.path.commonpath([Path(name).parent for name in found]))
    sides = Side(top, []), Side(top, [])
    for name, document in found.items():
        side = language_marks.in_name(Path(name).relative_to(top).as_posix(), reading.pair).side
        side = _sample(document, reading.pair).main_side() if side is None else side
        if side is None or side == FOREIGN:
            passed_over.append(Path(name))
        else:
            sides[side].documents.append(document)
    for language, sorted_side in zip(reading.pair.languages, sides, strict=True):
        if not sorted_side.documents:
            raise InputError(
                f"No document of {', '.join(map(str, paths))} is in {language}. Give two documents "
                "or two folders, one for each language."
            )
    return FilesBySide(*sides, passed_over)


def _documents(
    path: Path, other: Path | None, reading: DocumentOptions, passed_over: list[Path]
) -> list[Document]:
    if not path.is_dir():
        return [_document(path, reading)]
    found = []
    for file in _files(path, other):
        try:
            if _is_document(file) or _ends_in_language(file, reading.pair):
                found.append(_document(file, reading))
            else:
                passed_over.append(file)
        except documents.NoTextError:
            passed_over.append(file)
    if not found:
        raise InputError(f"{path} has no text, HTML, .docx or PDF file with text in it.")
    return found


def _files(folder: Path, other: Path | None) -> Iterator[Path]:
    """Yield a folder's files, without the other side's if it lies inside, as `docs/de` does."""
    nested = other.resolve() if other and other.resolve().is_relative_to(folder.resolve()) else None
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in parts)
        if path.is_file() and not hidden and not (nested and path.resolve().is_relative_to(nested)):
            yield path


def _is_document(path: Path) -> bool:
    return documents.format_of(path) not in ("other", None)


def _ends_in_language(path: Path, pair: Pair) -> bool:
    return language_marks.side_named(path.suffix[1:], pair) is not None


def _document(path: Path, reading: DocumentOptions) -> Document:
    if not reading.presplit:
        dropped = Counter[str]()
        paragraphs = documents.read_paragraphs(path, reading.encoding, dropped)
        return replace(Document.of(str(path), paragraphs, reading.pair), dropped=dropped)
    if not (lines := list(filter(None, read_sentences(path, reading.encoding)))):
        raise documents.NoTextError(f"{path} has no text.")
    # One sentence is too little to overrule the user about its language.
    return Document(str(path), tuple(LabelledParagraph(line, None) for line in lines))


def _sample(document: Document, pair: Pair) -> Document:
    """Return a document's start with its languages labelled, even under --sentences."""
    return Document.of(document.name, (text for text, _ in document.paragraphs[:_SAMPLE]), pair)


def _is_swapped(sides: Sequence[Side], pair: Pair) -> bool:
    """Return whether the second has the source language. Refuse a side that has neither."""
    found = [
        sum(
            (_sample(document, pair).characters for document in side.documents[:_SAMPLE]), Counter()
        )
        for side in sides
    ]
    for side, counts in zip(sides, found, strict=True):
        if counts[FOREIGN] > max(_ENOUGH_TO_TELL, 0.9 * counts.total()):
            raise InputError(
                f"{side.path} is in neither {pair.source} nor {pair.target}. Check --pair."
            )
    first, second = ((counts[TARGET] - counts[SOURCE]) / counts.total() for counts in found)
    return first - second > _CLEAR_DIFFERENCE


def _by_name(side: Side, pair: Pair) -> dict[str, Document]:
    """Return the documents by path, without language and ending, where that is unique."""
    named: dict[str, list[Document]] = {}
    for document in side.documents:
        path = Path(document.name).relative_to(side.path)
        name = path.with_suffix("") if _is_document(path) else path
        named.setdefault(language_marks.in_name(name.as_posix(), pair).rest, []).append(document)
    return {name: found[0] for name, found in named.items() if len(found) == 1}
