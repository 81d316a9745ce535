"""The flags that `data align`, `data import --align` and `data crawl` share, and their reports."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from damt_bench.base.errors import InputError
from damt_bench.base.locations import cache_folder
from damt_bench.datasets.harvesting.requirements import DEFAULT_ENCODER, DEFAULT_MIN_SCORE
from damt_bench.datasets.text.languages import Pair

if TYPE_CHECKING:
    from damt_bench.datasets.harvesting.harvest import Harvest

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
    """What the documents give, which includes pairs. Standard error gets an account of it."""
    from damt_bench.datasets.harvesting.harvest import Harvester, open_spool, total_dropped
    from damt_bench.datasets.harvesting.local_files import (
        DocumentOptions,
        harvest_shelves,
        read_shelves,
    )

    shelves = read_shelves(paths, DocumentOptions(pair, encoding, flags.sentences))
    if shelves.is_swapped:
        _say(f"By its text, {shelves.source.path} is the {pair.source} side.")
    _list("Passed over", shelves.passed_over)
    with open_spool(flags.encoder, cache_folder()) as spool:
        harvester = Harvester(pair, spool, flags.min_score, flags.sentences)
        harvests = list(harvest_shelves(shelves, harvester))
    if len(harvests) > 1:
        _say(f"Documents paired: {couples(harvests)}")
        _list("Without a translation", [it.name for it in harvests if not it.matched_by])
    _say(f"Aligned: {sizes(harvests, pair)}")
    _say(f"Dropped: {counted(total_dropped(harvests))}")
    if not any(harvest.pairs for harvest in harvests):
        raise InputError(
            f"No sentence of {' and '.join(map(str, paths))} found a translation. Check the files "
            f"and --pair. If {flags.encoder} does not know these languages, give another --encoder."
        )
    return harvests


def couples(harvests: "Sequence[Harvest]") -> str:
    return counted(Counter(f"by {it.matched_by}" for it in harvests if it.matched_by))


def sizes(harvests: "Sequence[Harvest]", pair: Pair) -> str:
    unpaired = {
        language: sum(len(harvest.unpaired[side]) for harvest in harvests)
        for side, language in enumerate(pair.languages)
    }
    pairs = sum(len(harvest.pairs) for harvest in harvests)
    return f"{pairs:,} pairs; sentences without a partner: {counted(unpaired)}"


def warn_of_scarce_text(lines: Mapping[str, int], pair: Pair) -> None:
    """`lines` is by `train` or `mono.LANGUAGE`. Leftovers displace the halves of the pairs."""
    mono = {language: lines.get(f"mono.{language}", 0) for language in pair.languages}
    if any(mono.values()) and 2 * min(mono.values()) < lines.get("train", 0):
        _say(
            "Methods that read monolingual text will get only the mono files, and "
            f"{min(mono, key=mono.__getitem__)} has few lines. Add text with `data import "
            "--language`, or delete the mono files to give them halves of the pairs."
        )


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"


def _list(title: str, names: Sequence[object]) -> None:
    if names:
        _say(f"{title} ({len(names):,}): {', '.join(map(str, names[:_SHOWN_NAMES]))}")


def _say(line: str) -> None:
    print(line, file=sys.stderr)
