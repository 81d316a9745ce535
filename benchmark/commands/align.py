"""`damt-bench data align`, and what `data import` does with `--align`."""

import io
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from damt_bench.base.errors import InputError
from damt_bench.base.extras import require_extra
from damt_bench.base.locations import cache_folder
from damt_bench.commands.aligning_flags import (
    ALIGN_MODULES,
    DEFAULT_ENCODER,
    DEFAULT_MIN_SCORE,
    AligningFlags,
    Encoder,
    MinScore,
    Sentences,
    aligned,
)
from damt_bench.commands.reading_flags import Encoding, PairOption, ReadingFlags
from damt_bench.datasets.text.languages import Pair

if TYPE_CHECKING:
    from damt_bench.datasets.imports.user_data import IfPresent, Written


class AlignmentFormat(StrEnum):
    TSV = "tsv"
    BEADS = "beads"


def command(
    source: Annotated[Path, typer.Argument(metavar="A", help="A document, or a folder of them.")],
    target: Annotated[Path, typer.Argument(metavar="B", help="Its translation.")],
    pair: PairOption,
    sentences: Sentences = False,
    format: Annotated[
        AlignmentFormat, typer.Option(help="Pairs with scores, or the numbers of sentences.")
    ] = AlignmentFormat.TSV,
    mono: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where to save what finds no partner.")
    ] = None,
    encoding: Encoding = None,
    encoder: Encoder = DEFAULT_ENCODER,
    min_score: MinScore = DEFAULT_MIN_SCORE,
) -> None:
    """Align the sentences of translated text, HTML, Word or PDF files, to standard output."""
    require_extra("align", "Aligning documents", *ALIGN_MODULES)
    languages, flags = Pair.parse(pair), AligningFlags(sentences, encoder, min_score)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    if format is AlignmentFormat.TSV:
        _print_pairs([source, target], languages, encoding, flags, mono)
    elif mono or min_score != DEFAULT_MIN_SCORE:
        raise InputError("--format beads drops nothing. Leave out --mono and --min-score.")
    else:
        _print_beads([source, target], languages, encoding, flags)


def import_aligned(
    paths: list[Path],
    pair: Pair,
    suite: Path,
    domain: str,
    if_present: "IfPresent",
    reading: ReadingFlags,
    flags: AligningFlags,
    force: bool,
) -> "tuple[Path, list[Written]]":
    """Align documents and write them into a domain. Return its folder, and what was written."""
    require_extra("align", "Aligning documents", *ALIGN_MODULES)
    from damt_bench.datasets.imports.harvested_data import DocumentImport

    for name, value in reading._asdict().items():
        if value and name not in ("split", "encoding", "group_by"):
            raise InputError(f"--{name.replace('_', '-')} does not go with --align. Leave it out.")
    if reading.split not in (None, "train", "dev", "test"):
        raise InputError("With --align, --split is train, dev or test.")
    if reading.group_by not in (None, "file", "none"):
        raise InputError("With --align, --group-by is file or none.")
    by_document = reading.group_by == "file" if reading.group_by else None
    split = str(reading.split or "train")
    destination = DocumentImport(paths, pair, suite, domain, split, if_present, by_document)
    destination.check()
    return destination.write(aligned(paths, pair, reading.encoding, flags), force)


def _print_pairs(
    paths: list[Path], pair: Pair, encoding: str | None, flags: AligningFlags, mono: Path | None
) -> None:
    files = [mono / f"mono.{language}" for language in pair.languages] if mono else []
    for file in files:
        if file.exists():
            raise InputError(f"{file} already exists. Give --mono another folder.")
        file.parent.mkdir(parents=True, exist_ok=True)
    harvests = aligned(paths, pair, encoding, flags)
    for side, file in enumerate(files):
        with file.open("x", encoding="utf-8", newline="\n") as text:
            text.writelines(f"{line}\n" for harvest in harvests for line in harvest.unpaired[side])
    for harvest in harvests:
        for source, target, score in harvest.pairs:
            print(f"{source}\t{target}\t{score:.3f}")


def _print_beads(paths: list[Path], pair: Pair, encoding: str | None, flags: AligningFlags) -> None:
    from damt_bench.datasets.harvesting.bead_lists import bead_lines, numbered_text
    from damt_bench.datasets.harvesting.harvest import open_spool
    from damt_bench.datasets.harvesting.local_files import DocumentOptions

    source, target = (
        numbered_text(path, language, DocumentOptions(pair, encoding, flags.sentences))
        for path, language in zip(paths, pair.languages, strict=True)
    )
    with open_spool(flags.encoder, cache_folder()) as spool:
        for line in bead_lines(source, target, spool):
            print(line)
