"""The flags with which `data import` and `data inspect` read files, and what they print of it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.rows import Doubt, Quotes, ReadingOptions
from damt_bench.datasets.text.languages import Pair

if TYPE_CHECKING:
    from damt_bench.datasets.readers.inputs import Input

_SHOWN_INPUTS = 12


class Split(StrEnum):
    TRAIN = "train"
    DEV = "dev"
    TEST = "test"
    MONO = "mono"
    EXTRA = "extra"
    GLOSSARY = "glossary"


class Format(StrEnum):
    TEXT = "text"
    TSV = "tsv"
    CSV = "csv"
    XLSX = "xlsx"
    JSONL = "jsonl"
    PARQUET = "parquet"
    TMX = "tmx"
    XLIFF = "xliff"
    TBX = "tbx"
    WMT = "wmt"
    SGM = "sgm"
    PO = "po"
    MO = "mo"


Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files, folders or zips.")]
PairOption = Annotated[str, typer.Option(help="The two languages, such as de-en.")]
SplitOption = Annotated[
    Split | None, typer.Option(help="What the files are. Default: by their names, or else train.")
]
Language = Annotated[str | None, typer.Option(help="Take the files as monolingual text in this.")]
FormatOption = Annotated[Format | None, typer.Option(help="Default: by the file's ending.")]
Encoding = Annotated[str | None, typer.Option(help="Default: UTF-8, or what the file declares.")]
Columns = Annotated[
    str | None, typer.Option(help="The source's and the target's column or key: A,B or 1,2.")
]
GroupBy = Annotated[
    str | None, typer.Option(help="A column, key or TMX property, or 'file', or 'none'.")
]
QuotesOption = Annotated[
    Quotes | None, typer.Option(help="Whether a table's quotes are text, or quote cells.")
]
KeepTags = Annotated[
    bool, typer.Option("--keep-tags", help="Keep the formatting tags of TMX and XLIFF.")
]


class ReadingFlags(NamedTuple):
    split: Split | None
    language: str | None
    input_format: Format | None
    encoding: str | None
    columns: str | None
    group_by: str | None
    quotes: Quotes | None
    keep_tags: bool

    def options(self, pair: Pair) -> ReadingOptions:
        first, _, second = (part.strip() for part in (self.columns or "").partition(","))
        is_two = first and second and "," not in second and first != second
        if self.columns is not None and not is_two:
            raise InputError(
                "--columns takes two different names or numbers, such as de,en or 2,3."
            )
        columns = (first, second) if self.columns else None
        label = "" if self.group_by in ("file", "none") else self.group_by
        return ReadingOptions(
            pair,
            self.encoding,
            columns,
            label,
            self.quotes,
            self.keep_tags,
            self.split,
            self.language,
            self.input_format,
            group_by_file=self.group_by == "file",
        )


@contextmanager
def reading(
    paths: list[Path], pair: Pair, flags: ReadingFlags, domain: str | None = ""
) -> "Iterator[dict[str, list[Input]]]":
    """Yield each domain's inputs to be read, and afterwards print how each input was read.

    If `domain` is None, the folders among the paths are the domains.
    """
    from damt_bench.datasets.imports.domain_folders import domain_folders
    from damt_bench.datasets.readers.inputs import find_inputs
    from damt_bench.datasets.readers.user_files import unpacked

    options, inputs = flags.options(pair), {}
    with unpacked(paths) as files:
        found = domain_folders(files.paths, pair) if domain is None else ({domain: files.paths}, [])
        given, passed_over = found
        for name, own in given.items():
            inputs[name], unread = find_inputs(own, options)
            passed_over += unread
        if passed_over:
            names = files.shown(", ".join(map(str, passed_over[:_SHOWN_INPUTS])))
            print(f"Passed over ({len(passed_over):,}): {names}", file=sys.stderr)
        yield inputs
    for read in inputs.values():
        print(files.shown("\n".join(_described(read))))
        for each in read:
            for doubt in each.findings.doubts:
                warn_of(files.shown(each.name), doubt)


def warn_of(name: object, doubt: Doubt) -> None:
    sys.stdout.flush()
    print(f"Warning: {name}: {doubt.message}", file=sys.stderr)


def _described(inputs: "list[Input]") -> Iterator[str]:
    for each in inputs[:_SHOWN_INPUTS]:
        yield f"{each.name}: {each.format}, {each.count:,} for {each.target}"
        yield from (f"  {note}" for note in each.findings.notes)
        if each.further:
            yield f"  with {each.further:,} further references"
        if each.first:
            sides = each.first[: 1 if each.language else 2]
            yield f"  first: {' -> '.join(repr(side[:60]) for side in sides)}"
    if rest := inputs[_SHOWN_INPUTS:]:
        yield f"{len(rest):,} more inputs: {sum(each.count for each in rest):,} lines"
