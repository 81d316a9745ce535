"""Scores and significance for any outputs, with no run folder."""

import math
import os
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import get_args

import pandas as pd

from damt_bench.datasets.errors import InputError, unknown_name
from damt_bench.datasets.readers.lines import read_lines, without_surplus_blanks
from damt_bench.locations import cache_folder
from damt_bench.statistics.metrics import METRICS, corpus_score, signature
from damt_bench.statistics.significance import (
    SEED,
    PairedTests,
    Resampling,
    Test,
    columns_of,
    resamples_for,
)
from damt_bench.statistics.store import sentence_statistics

File = str | os.PathLike[str]
Lines = File | Iterable[str]
"""A file's path, or the sentences themselves."""

MOST_RESAMPLES = 1_000_000


def compare(
    systems: Sequence[File] | Mapping[str, Lines],
    references: File | Sequence[Lines],
    *,
    test: Test = "bootstrap",
    resamples: int | None = None,
    seed: int = SEED,
    tokenize: str = "13a",
    groups: Lines | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Score each system, and test it against the first. One row for each, in the order given.

    `systems` is a list of files, or a mapping from names to files or lists of sentences.
    `references` is one file, or a list of files or of lists of sentences. `groups` names each
    sentence's document. The signatures and the test are in the frame's `attrs`.
    """
    if test not in get_args(Test):
        raise unknown_name("test", test, get_args(Test))
    if seed < 0 or not (resamples is None or 1 <= resamples <= MOST_RESAMPLES):
        raise InputError(f"Give a seed of 0 or more, and from 1 to {MOST_RESAMPLES:,} resamples.")
    systems = [systems] if isinstance(systems, str | os.PathLike) else systems
    references = [references] if isinstance(references, str | os.PathLike) else references
    named = (
        list(systems.items()) if isinstance(systems, Mapping) else [(str(s), s) for s in systems]
    )
    if not named or not references:
        raise InputError("Give at least one system and one reference.")

    texts = _read_aligned(
        [
            *((f"reference {number}", lines) for number, lines in enumerate(references, 1)),
            *named,
            *([] if groups is None else [("groups", groups)]),
        ],
        encoding,
    )
    documents = None if groups is None else pd.factorize(pd.Series(texts.pop()))[0]
    wanted, outputs = texts[: len(references)], texts[len(references) :]
    resampling = Resampling(
        len(wanted[0]),
        None if documents is None else documents.tolist(),
        resamples or resamples_for(len(named) - 1),
        test,
        seed,
    )
    statistics = sentence_statistics(
        outputs, wanted, cache_folder() / "statistics", METRICS, tokenize
    )

    # Systems go by position, since the same file may be given twice.
    places = [str(place) for place in range(len(named))]
    frame = pd.DataFrame({"system": [name for name, _ in named]})
    for metric in METRICS:
        frame[metric] = [corpus_score(metric, measured[metric]) for measured in statistics]
    for metric in METRICS:
        seeds = {place: [it[metric]] for place, it in zip(places, statistics, strict=True)}
        table = PairedTests(metric, seeds, resampling).table(dict.fromkeys(places[1:], places[0]))
        for column in columns_of(metric):
            frame[column] = [math.nan, *(row[column] for row in table.values())]
    frame.attrs = {
        "test": str(resampling),
        "resamples": resampling.resamples,
        "signatures": {metric: signature(metric, len(wanted), tokenize) for metric in METRICS},
    }
    return frame


def _read_aligned(texts: Sequence[tuple[str, Lines]], encoding: str) -> list[list[str]]:
    """Each text's lines. They must be equally many, but for blank ones at the end."""
    read = [
        (str(given), list(read_lines(Path(given), encoding)))
        if isinstance(given, str | os.PathLike)
        else (name, [str(line) for line in given])
        for name, given in texts
    ]
    counts = [len(lines) for _, lines in read]
    shortest = counts.index(min(counts))
    read = [(name, without_surplus_blanks(lines, counts[shortest])) for name, lines in read]
    for place, (_, lines) in enumerate(read):
        if len(lines) != counts[shortest]:
            earlier, later = sorted((place, shortest))
            raise InputError(
                f"{read[later][0]} has {counts[later]} lines, "
                f"but {read[earlier][0]} has {counts[earlier]}. "
                "Each needs one line for each sentence, blank lines included."
            )
    for name, lines in read:
        if not lines:
            raise InputError(f"{name} is empty. It needs one line for each sentence.")
        if odd := sum(not unicodedata.is_normalized("NFC", line) for line in lines):
            print(
                f"Warning: {odd} lines of {name} are not in Unicode's form NFC. They are scored as "
                "they are, as by sacreBLEU, so their accented words may not match other files'.",
                file=sys.stderr,
            )
    return [lines for _, lines in read]
