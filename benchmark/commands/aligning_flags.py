"""The flags that `data align`, `data import --align` and `data crawl` share, and their reports."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from damt_bench.base.errors import InputError
from damt_bench.base.locations import cache_folder
from damt_bench.datasets.text.languages import Pair

if TYPE_CHECKING:
    from damt_bench.datasets.harvesting.harvest import Harvest

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_MIN_SCORE = 0.5
ALIGN_MODULES = ("sentence_transformers", "mammoth", "pypdfium2", "selectolax", "w3lib", "wordfreq")

_SHOWN_NAMES = 12

Encoder = Annotated[
    str, typer.Option(metavar="MODEL", help="A multilingual model of sentence-transformers.")
]
MinScore = Annotated[float, typer.Option(min=0, max=1, help="Pairs that score less are dropped.")]
Sentences = Annotated[
    bool, typer.Option("--sentences", help="The files already have one sentence a line.")
]


class AligningFlags(NamedTuple):
    sentences: bool = False
    encoder: str = DEFAULT_ENCODER
    min_score: float = DEFAULT_MIN_SCORE


def aligned(
    paths: Sequence[Path], pair: Pair, encoding: str | None, flags: AligningFlags
) -> "list[Harvest]":
    """Align documents and report on standard error. It is an error if they give no pair."""
    from damt_bench.datasets.harvesting.harvest import Harvester, open_spool, total_dropped
    from damt_bench.datasets.harvesting.local_files import (
        DocumentOptions,
        harvest_sides,
        read_sides,
    )

    sides = read_sides(paths, DocumentOptions(pair, encoding, flags.sentences))
    if sides.is_swapped:
        _report(f"By its text, {sides.source.path} is the {pair.source} side.")
    _report_names("Passed over", sides.passed_over)
    with open_spool(flags.encoder, cache_folder()) as spool:
        harvester = Harvester(pair, spool, flags.min_score, flags.sentences)
        harvests = list(harvest_sides(sides, harvester))
    if len(harvests) > 1:
        _report(f"Documents paired: {describe_matches(harvests)}")
        _report_names(
            "Without a translation",
            [harvest.name for harvest in harvests if not harvest.matched_by],
        )
    _report(f"Aligned: {describe_sizes(harvests, pair)}")
    _report(f"Dropped: {counted(total_dropped(harvests))}")
    if not any(harvest.pairs for harvest in harvests):
        raise InputError(
            f"No sentence of {' and '.join(map(str, paths))} found a translation. Check the files "
            f"and --pair. If {flags.encoder} does not know these languages, give another --encoder."
        )
    return harvests


def describe_matches(harvests: "Sequence[Harvest]") -> str:
    return counted(
        Counter(f"by {harvest.matched_by}" for harvest in harvests if harvest.matched_by)
    )


def describe_sizes(harvests: "Sequence[Harvest]", pair: Pair) -> str:
    unpaired = {
        language: sum(len(harvest.unpaired[side]) for harvest in harvests)
        for side, language in enumerate(pair.languages)
    }
    pairs = sum(len(harvest.pairs) for harvest in harvests)
    return f"{pairs:,} pairs; sentences without a partner: {counted(unpaired)}"


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"


def _report_names(title: str, names: Sequence[object]) -> None:
    if names:
        _report(f"{title} ({len(names):,}): {', '.join(map(str, names[:_SHOWN_NAMES]))}")


def _report(line: str) -> None:
    print(line, file=sys.stderr)
