"""An alignment as lines of sentence numbers, such as `[4, 5]:[3]`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting.aligning.beads import find_beads
from damt_bench.datasets.harvesting.aligning.sentence_vectors import VectorSpool
from damt_bench.datasets.harvesting.documents import read_paragraphs
from damt_bench.datasets.harvesting.local_files import DocumentOptions, read_sentences
from damt_bench.datasets.harvesting.prose import split_sentences

Paragraphs = Sequence[Sequence[str]]


def numbered_text(path: Path, language: str, reading: DocumentOptions) -> Paragraphs:
    """Return all of a document's sentences, and under --sentences its blank lines too."""
    if path.is_dir():
        raise InputError(f"{path} is a folder, and --format beads takes two files.")
    if not path.exists():
        raise InputError(f"{path} does not exist. Give two documents.")
    if reading.presplit:
        return [read_sentences(path, reading.encoding)]
    return [split_sentences(text, language) for text in read_paragraphs(path, reading.encoding)]


def bead_lines(source: Paragraphs, target: Paragraphs, spool: VectorSpool) -> Iterator[str]:
    """Yield every number once, in order. A blank line is an omission, unless a bead spans it."""
    lines = [[line for paragraph in text for line in paragraph] for text in (source, target)]
    numbers = [[number for number, line in enumerate(side) if line] for side in lines]
    filled = ([list(filter(None, paragraph)) for paragraph in text] for text in (source, target))
    done = [0, 0]

    def blanks(side: int, until: int) -> Iterator[str]:
        for number in range(done[side], until):
            yield f"[]:[{number}]" if side else f"[{number}]:[]"

    for bead in find_beads(next(filled), next(filled), spool):
        spans: list[list[int]] = [[], []]
        for side, span in enumerate((bead.source, bead.target)):
            if span:
                first, last = numbers[side][span[0]], numbers[side][span[-1]]
                yield from blanks(side, first)
                spans[side], done[side] = list(range(first, last + 1)), last + 1
        yield f"{spans[0]}:{spans[1]}"
    for side in (0, 1):
        yield from blanks(side, len(lines[side]))
