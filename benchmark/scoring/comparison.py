"""Scores and significance for any outputs, with no run folder."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import get_args

import pandas as pd

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.locations import cache_folder
from damt_bench.base.plugins import load_plugins
from damt_bench.datasets.readers.glossaries import read_glossary
from damt_bench.datasets.readers.rows import Findings
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.datasets.text.writing import writing_in, writing_of
from damt_bench.metrics.metric import EvaluationSet, without_blanks
from damt_bench.metrics.metric_registry import checked_metrics, described, metric_named, metrics_for
from damt_bench.scoring import texts
from damt_bench.scoring.significance import (
    SEED,
    PairedTests,
    Resampling,
    Test,
    resamples_for,
    untested_columns,
)
from damt_bench.scoring.statistics_store import StatisticsStore
from damt_bench.scoring.texts import File, Lines
from damt_bench.scoring.wmt_files import Unwrapped, unwrapped

MOST_RESAMPLES = 1_000_000
_ROMANIAN_LETTER = re.compile("[ășțţ]", re.IGNORECASE)
# Turkish and its neighbours rightly write ş with a cedilla.
_TURKISH_LETTER = re.compile("[ğıçöüəĞİÇÖÜƏ]")


def compare(
    systems: Sequence[File] | Mapping[str, Lines],
    references: Lines | Sequence[Lines],
    *,
    pair: str | None = None,
    source: Lines | None = None,
    glossary: File | None = None,
    metrics: str | Sequence[str] = (),
    plugins: File | Sequence[File] = (),
    test: Test = "bootstrap",
    resamples: int | None = None,
    seed: int = SEED,
    tokenize: str | None = None,
    raw: bool = False,
    groups: Lines | None = None,
    encoding: str = "utf-8",
) -> pd.DataFrame:
    """Score each system, and test it against the first. One row for each, in the order given.

    `systems` is a list of files, or a mapping from names to files or lists of sentences.
    `references` is one file or list of sentences, or a list of those. `pair`, or else the
    references' own letters, decides the tokeniser and the normal form, which `raw` turns off.
    A file may be WMT's XML or SGM, which brings its own systems, references and documents.
    `groups` names each sentence's document. The signatures and the test are in the frame's `attrs`.
    """
    if test not in get_args(Test):
        raise unknown_name("test", test, get_args(Test))
    if seed < 0 or not (resamples is None or 1 <= resamples <= MOST_RESAMPLES):
        raise InputError(f"Give a seed of 0 or more, and from 1 to {MOST_RESAMPLES:,} resamples.")
    target = None if pair is None else Pair.parse(pair).target
    named, given = texts.named_systems(systems), texts.named_references(references)
    if not named or not given:
        raise InputError("Give at least one system and one reference.")

    grouping = [] if groups is None else [texts.named_groups(groups)]
    translated = [] if source is None else [("source", source)]
    load_plugins(plugins)
    asked = checked_metrics(metrics)
    found = unwrapped(Unwrapped(given, named, translated, grouping, target), encoding)
    given, named, translated, grouping = found.references, found.systems, found.source, found.groups
    target, notes = found.target, found.notes
    read = texts.read_aligned([*given, *named, *translated, *grouping], encoding)
    documents = pd.factorize(pd.Series(read.pop().lines))[0] if grouping else None
    sources = read.pop().lines if translated else None
    for reference in read[: len(given)]:
        texts.refuse_columns(reference)
    for text in read:
        texts.warn_if_tokenised(text)
        if raw:
            texts.warn_if_decomposed(text)

    sample = [line for text in read[: len(given)] for line in text.lines if line.strip()]
    writing = writing_in(sample) if target is None else writing_of(target)
    if tokenize is None:
        tokenize = writing.tokenize
        evidence = "the reference's script" if target is None else f"the target language, {target}"
        notes.append(f"BLEU's tokeniser is {tokenize}, chosen by {evidence}: {writing.name}.")
    lines, changed = [text.lines for text in read], ""
    language = target or _spelling_of(sample)
    if not raw:
        lines, changes = _normalised(read, language)
        if changes:
            changed = "|normalised:yes"
            notes.append(f"Lines put into normal form: {changes}. --raw scores them as they are.")
    if sources and not raw:
        sources = [normalise(line, Pair.parse(pair).source if pair else "und") for line in sources]
    terms = []
    if glossary is not None:
        languages, findings = Pair.parse(pair) if pair else None, Findings()
        declared = None if encoding == "utf-8" else encoding  # XML states its own.
        terms = read_glossary(Path(glossary), languages, declared, findings)
        left_out = [f"left out: {count:,} {reason}" for reason, count in findings.skipped.items()]
        notes.append(
            f"Glossary: {'; '.join([f'{len(terms):,} entries', *findings.notes, *left_out])}."
        )
        asked = [metric_named("terms"), *asked]
    judged = EvaluationSet(
        without_blanks(lines[: len(given)]), sources, language, writing, tokenize, terms
    )
    outputs, chosen = lines[len(given) :], metrics_for(judged, asked, "these files")

    resampling = Resampling(
        len(judged),
        None if documents is None else documents.tolist(),
        resamples or resamples_for(len(named) - 1),
        test,
        seed,
    )
    statistics = StatisticsStore(cache_folder() / "statistics", judged).statistics(chosen, outputs)

    # Systems go by position, since the same file may be given twice.
    places = [str(place) for place in range(len(named))]
    frame = pd.DataFrame({"system": [name for name, _ in named]})
    for metric in chosen:
        frame[metric.name] = [metric.score(measured[metric.name]) for measured in statistics]
    for metric in chosen:
        seeds = {str(place): [measured[metric.name]] for place, measured in enumerate(statistics)}
        table = PairedTests(metric, seeds, resampling).table(dict.fromkeys(places[1:], places[0]))
        for column, untested in untested_columns(metric.name).items():
            frame[column] = [untested, *(row[column] for row in table.values())]
    frame.attrs = {
        "test": str(resampling),
        "resamples": resampling.resamples,
        "signatures": {metric.name: metric.signature(judged) + changed for metric in chosen},
        "metrics": [described(metric) for metric in chosen],
        "notes": notes,
    }
    return frame


def _spelling_of(references: Sequence[str]) -> str:
    """Return "ro" for Romanian, the one language with a normal form of its own, or else "und"."""
    text = normalise(" ".join(references), "und")
    romanian, turkish = len(_ROMANIAN_LETTER.findall(text)), len(_TURKISH_LETTER.findall(text))
    return "ro" if romanian > turkish else "und"


def _normalised(read: Sequence[texts.NamedLines], language: str) -> tuple[list[list[str]], str]:
    """Return each text in normal form, and a phrase that counts the lines which changed."""
    normal = [[normalise(line, language) for line in text.lines] for text in read]
    changed = {
        text.name: sum(old.strip() != new for old, new in zip(text.lines, lines, strict=True))
        for text, lines in zip(read, normal, strict=True)
    }
    return normal, ", ".join(f"{count:,} of {name}" for name, count in changed.items() if count)
