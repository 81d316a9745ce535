"""Align a user's documents, given singly or in folders."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting import documents, marks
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


class Shelf(NamedTuple):
    """The documents of one side."""

    path: Path
    documents: list[Document]


class Shelves(NamedTuple):
    source: Shelf
    target: Shelf
    passed_over: list[Path]
    is_swapped: bool = False
    """Whether the target language was given first."""


@dataclass(frozen=True)
class DocumentOptions:
    pair: Pair
    encoding: str | None = None
    presplit: bool = False
    """Whether the files have one sentence a line."""


def read_shelves(paths: Sequence[Path], reading: DocumentOptions) -> Shelves:
    """Two documents or two folders are a side each. Other paths are sorted by language."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give documents or folders.")
    if len(paths) == 2 and paths[0].samefile(paths[1]):
        raise InputError(f"{paths[0]} is given twice. Give a document and its translation.")
    if len(paths) != 2 or paths[0].is_dir() != paths[1].is_dir():
        return _sorted_by_language(paths, reading)
    passed_over: list[Path] = []
    sides = [
        Shelf(path, _documents(path, other, reading, passed_over))
        for path, other in (paths, paths[::-1])
    ]
    is_swapped = _is_swapped(sides, reading.pair)
    source, target = sides[::-1] if is_swapped else sides
    return Shelves(source, target, passed_over, is_swapped)


def read_sentences(path: Path, encoding: str | None) -> list[str]:
    """Every line, so that their numbers hold."""
    if not documents.is_plain_text(path):
        raise InputError(f"{path} is not plain text. Leave out --sentences.")
    return [" ".join(line.split()) for line in read_lines(path, encoding or "utf-8")]


def harvest_shelves(shelves: Shelves, harvester: Harvester) -> Iterator[Harvest]:
    """Couples by name, then couples by content, then the documents that are left."""
    sides = shelves.source, shelves.target
    if shelves.source.path.is_file():
        yield harvester.of_couple(shelves.source.documents[0], shelves.target.documents[0], "name")
        return
    sources, targets = (_by_name(shelf, harvester.pair) for shelf in sides)
    done: set[str | None] = set()
    for name in filter(targets.__contains__, sources):
        harvest = harvester.of_couple(sources[name], targets[name], "name")
        # Equal names can be chance, as with 1.pdf, 2.pdf and so on.
        if harvest.is_couple():
            done.update(harvest.names)
            yield harvest
    left = [[it for it in shelf.documents if it.name not in done] for shelf in sides]
    for harvest in harvester.by_content(left[SOURCE], left[TARGET]):
        done.update(harvest.names)
        yield harvest
    for side, documents_left in enumerate(left):
        yield from (harvester.of_single(it, side) for it in documents_left if it.name not in done)


def _sorted_by_language(paths: Sequence[Path], reading: DocumentOptions) -> Shelves:
    """By their names, or else by their text."""
    passed_over: list[Path] = []
    found = {
        document.name: document
        for path in paths
        for document in _documents(path.absolute(), None, reading, passed_over)
    }
    top = Path(os.path.commonpath([Path(name).parent for name in found]))
    sides = Shelf(top, []), Shelf(top, [])
    for name, document in found.items():
        side = marks.in_name(Path(name).relative_to(top).as_posix(), reading.pair).side
        side = _sample(document, reading.pair).main_side() if side is None else side
        if side is None or side == FOREIGN:
            passed_over.append(Path(name))
        else:
            sides[side].documents.append(document)
    for language, shelf in zip(reading.pair.languages, sides, strict=True):
        if not shelf.documents:
            raise InputError(
                f"No document of {', '.join(map(str, paths))} is in {language}. Give two documents "
                "or two folders, one for each language."
            )
    return Shelves(*sides, passed_over)


def _documents(
    path: Path, other: Path | None, reading: DocumentOptions, passed_over: list[Path]
) -> list[Document]:
    if not path.is_dir():
        return [_document(path, reading)]
    found = []
    for file in _files(path, other):
        try:
            if documents.is_document(file) or _ends_in_language(file, reading.pair):
                found.append(_document(file, reading))
            else:
                passed_over.append(file)
        except documents.NoTextError:
            passed_over.append(file)
    if not found:
        raise InputError(f"{path} has no text, HTML, .docx or PDF file with text in it.")
    return found


def _files(folder: Path, other: Path | None) -> Iterator[Path]:
    """One side's folder may hold the other's, as in `docs` and `docs/de`."""
    nested = other.resolve() if other and other.resolve().is_relative_to(folder.resolve()) else None
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in parts)
        if path.is_file() and not hidden and not (nested and path.resolve().is_relative_to(nested)):
            yield path


def _ends_in_language(path: Path, pair: Pair) -> bool:
    return marks.side_named(path.suffix[1:], pair) is not None


def _document(path: Path, reading: DocumentOptions) -> Document:
    if not reading.presplit:
        paragraphs = documents.read_paragraphs(path, reading.encoding)
        return Document.of(str(path), paragraphs, reading.pair)
    if not (lines := list(filter(None, read_sentences(path, reading.encoding)))):
        raise documents.NoTextError(f"{path} has no text.")
    # One sentence is too little to overrule the user about its language.
    return Document(str(path), tuple(LabelledParagraph(line, None) for line in lines))


def _sample(document: Document, pair: Pair) -> Document:
    """Its start, with languages even where the lines were taken on trust."""
    return Document.of(document.name, (text for text, _ in document.paragraphs[:_SAMPLE]), pair)


def _is_swapped(shelves: Sequence[Shelf], pair: Pair) -> bool:
    """Whether the second has the source language. A side that has neither is refused."""
    found = [
        sum((_sample(it, pair).characters for it in shelf.documents[:_SAMPLE]), Counter())
        for shelf in shelves
    ]
    for shelf, counts in zip(shelves, found, strict=True):
        if counts[FOREIGN] > max(_ENOUGH_TO_TELL, 0.9 * counts.total()):
            raise InputError(
                f"{shelf.path} is in neither {pair.source} nor {pair.target}. Check --pair."
            )
    first, second = ((it[TARGET] - it[SOURCE]) / it.total() for it in found)
    return first - second > _CLEAR_DIFFERENCE


def _by_name(shelf: Shelf, pair: Pair) -> dict[str, Document]:
    """By path without language and ending. A name that two documents share tells nothing."""
    named: dict[str, list[Document]] = {}
    for document in shelf.documents:
        path = Path(document.name).relative_to(shelf.path)
        name = path.with_suffix("") if documents.is_document(path) else path
        named.setdefault(marks.in_name(name.as_posix(), pair).rest, []).append(document)
    return {name: found[0] for name, found in named.items() if len(found) == 1}
