"""The tables that go behind the scores."""

import json
import re
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any

import pandas as pd

from damt_bench.reports.document import (
    Advice,
    Block,
    Cell,
    Heading,
    Paragraph,
    SentenceList,
    Table,
    cells,
    records,
)
from damt_bench.reports.footnotes import naming, spelled
from damt_bench.reports.numbers import interval, number, probability

MOST_LISTED_SENTENCES = 5000
_WORDS = 8
_DIAGNOSTICS = {
    "in_domain_recall": ("in-domain words", "{:.1f}%"),
    "length_ratio": ("length ratio", "{:.2f}"),
    "copy_rate": ("copied", "{:.1f}%"),
    "numbers_kept": ("numbers kept", "{:.1f}%"),
    "placeholders_kept": ("placeholders kept", "{:.1f}%"),
}


def diagnostics_table(diagnostics: pd.DataFrame, order: Sequence[str]) -> Table:
    shown = [name for name in _DIAGNOSTICS if diagnostics[name].notna().any()]
    rows = [
        cells(row.system, *(_DIAGNOSTICS[name][1].format(getattr(row, name)) for name in shown))
        for row in records(_ordered(diagnostics, order))
    ]
    notes = [
        "in-domain words: recall of reference words that only the in-domain training text has. "
        "copied: output words that stand in their source sentence."
    ]
    if absent := [title for name, (title, _) in _DIAGNOSTICS.items() if name not in shown]:
        notes.append(f"This test set has nothing to count for: {', '.join(absent)}.")
    return Table(
        ["system", *(_DIAGNOSTICS[name][0] for name in shown)],
        rows,
        notes=notes,
        name="diagnostics",
        caption="Diagnostics",
    )


def bands_table(bands: pd.DataFrame, order: Sequence[str], metric: Any, by: str, how: str) -> Table:
    sizes = dict(zip(bands["band"], bands["sentences"], strict=True))
    rows = [
        cells(
            str(system), *(number(score, f".{metric.decimals}f") for score in scores[metric.name])
        )
        for system, scores in _ordered(bands, order).groupby("system", sort=False)
    ]
    notes = [f"{metric.title} by {how}. Brackets give the number of sentences."]
    header = ["system", *(f"{band} ({size:,})" for band, size in sizes.items())]
    return Table(
        header, rows, notes=notes, name=by.replace(" ", "-"), caption=f"{metric.title} by {by}"
    )


def words_table(words: pd.DataFrame, order: Sequence[str]) -> Table:
    def listed(found: pd.DataFrame, change: str) -> str:
        most = records(found[found["change"] == change])[:_WORDS]
        return ", ".join(f"{row.word} ({row.after - row.before:+})" for row in most)

    rows = [
        cells(
            str(system), found["baseline"].iloc[0], listed(found, "gained"), listed(found, "lost")
        )
        for system, found in _ordered(words, order).groupby("system", sort=False)
    ]
    note = "How much more often the first seed gets a reference word right than its baseline."
    header = ["system", "baseline", "gained", "lost"]
    return Table(header, rows, 4, [note], name="words", caption="Words gained and lost")


def curve_table(curve: pd.DataFrame, answers: pd.DataFrame, metric: Any) -> Table:
    form = f".{metric.decimals}f"
    points = curve.dropna(subset="size").sort_values(["label", "size"])
    rows = [
        cells(
            row.label,
            f"{row.size:,}",
            number(row.words, ",.0f"),
            number(getattr(row, metric.name), form),
            number(row.step_gain, f"+z{form}"),
            interval(row.step_low, row.step_high, f"+z{form}"),
            probability(row.step_p, False),
        )
        for row in records(points)
    ]
    header = ["system", "lines", "words", metric.title, "over the size before", "95% interval", "p"]
    advice = [Advice(text) for text in answers["text"]]
    return Table(header, rows, advice=advice, name="curve", caption="The gain from each size")


def sentence_list(sentences: pd.DataFrame, order: Sequence[str]) -> SentenceList:
    """Return the outputs of each system's first seed."""
    first = _ordered(sentences.drop_duplicates(["system", "line"]), order)
    lines = first[first["line"] <= MOST_LISTED_SENTENCES].groupby("line")
    return SentenceList(
        list(first["system"].unique()),
        [
            (
                line["source"].iloc[0],
                line["reference"].iloc[0],
                [*line["output"]],
                [*line["chrf2"].round(1)],
            )
            for _, line in lines
        ],
    )


def example_tables(examples: pd.DataFrame) -> list[Block]:
    """Return the tables of one system's most improved and most harmed sentences."""
    blocks: list[Block] = []
    for change, found in examples.groupby("change", sort=False):
        rows = records(found)
        header = ["source", "reference", rows[0].baseline, rows[0].system, "chrF2", "line"]
        lines = [
            cells(
                row.source,
                row.reference,
                row.before,
                row.after,
                f"{row.gain_chrf2:+.0f}",
                str(row.line),
            )
            for row in rows
        ]
        title = f"Sentences most {change} by {rows[0].system}"
        blocks += [Heading(3, title), Table(header, lines, 4, name=f"most-{change}", caption=title)]
    return blocks


def removed_leaks(audit: pd.DataFrame) -> list[str]:
    found = audit[(audit["check"] == "leaks") & (audit["count"] > 0)]
    counts = found.groupby("data", sort=False)["count"].sum()
    listed = ", ".join(f"{count:,} from {data}" for data, count in counts.items())
    return [f"Lines removed as leaks of dev or test: {listed}."] if listed else []


def audit_note(audit: pd.DataFrame) -> str:
    def listed(check: str) -> str:
        found = audit[(audit["check"] == check) & (audit["count"] > 0)]
        counts = found["count"].map("{:,}".format).astype(str) + " " + found["reason"].astype(str)
        by_data = counts.groupby(found["data"], sort=False)
        parts = [f"{data} ({', '.join(phrases)})" for data, phrases in by_data]
        return "; ".join(parts) or "none"

    if (audit["check"] == "pretrained").all():
        return "No leak audit was recorded."
    totals = audit.groupby("check")["count"].sum()
    repeats = totals.get("dev_test_overlap", 0)
    leaks = f"Leaks of dev or test text, removed from training: {listed('leaks')}."
    if "pretrained" in totals:
        removed = f"these leaks: {listed('leaks')}" if totals.get("leaks", 0) else "no line"
        leaks = f"It saw only the suite's own text, and removed {removed}."
    return (
        f"Audit. {leaks} "
        f"Pairs dropped: {listed('dropped')}. "
        f"Pairs with a side in each monolingual half: {totals.get('mono_overlap', 0):,}."
    ) + (f" Dev lines that repeat a test line: {repeats:,}." if repeats else "")


def missed_terms_table(missed: pd.DataFrame, order: Sequence[str]) -> Table:
    def listed(found: pd.DataFrame) -> str:
        return ", ".join(
            f"{row.term}: {row.translation} ({row.missed} of {row.expected})"
            for row in records(found)[:_WORDS]
        )

    rows = [
        cells(str(system), listed(found), f"{found['missed'].sum():,}")
        for system, found in _ordered(missed, order).groupby("system", sort=False)
    ]
    note = "How often the first seed lacks a target term, of the times that a reference has it."
    header = ["system", "most often missed", "all misses"]
    return Table(header, rows, 2, [note], name="missed-terms", caption="Terms most often missed")


def caveats(notes: pd.DataFrame, everyone: Collection[str]) -> list[str]:
    """Return each caveat once, after the systems that it holds for in any seed."""
    found = notes[notes["name"] == "caveat"]
    systems: dict[str, dict[str, None]] = {}
    for row in records(found):
        systems.setdefault(row.value, {})[row.system] = None
    grouped = groupby(systems, key=lambda sentence: naming(systems[sentence], everyone, "All"))
    return [f"{names}: {' '.join(sentences)}" for names, sentences in grouped]


def fitted_table(notes: pd.DataFrame) -> Table:
    """Return what methods fitted or measured. Seeds that agree share a row."""
    rows = []
    for (system, name), found in notes[notes["name"] != "caveat"].groupby(
        ["system", "name"], sort=False
    ):
        title = str(name).replace("_", " ")
        if found["value"].nunique() == 1:
            rows.append(cells(str(system), title, found["value"].iloc[0]))
        else:
            rows += [
                cells(row.system, f"{title}, seed {row.seed}", row.value) for row in records(found)
            ]
    return Table(
        ["system", "what", "value"], rows, 3, name="fitted", caption="Fitted and measured values"
    )


def options_table(summary: pd.DataFrame) -> Table:
    rows = [
        cells(
            row.label,
            row.method,
            row.backbone,
            row.start,
            spelled(json.loads(row.options_in_use)),
            number(row.trained_parameters, ",.0f"),
        )
        for row in records(summary.drop_duplicates(["label", "options_in_use"]))
    ]
    return Table(
        ["system", "method", "backbone", "start", "options", "trained parameters"],
        rows,
        5,
        name="options",
        caption="Options of each system",
    )


def published_tables(published: pd.DataFrame) -> list[Block]:
    blocks: list[Block] = [Heading(2, "Published scores: context, not results of this run")]
    for place, (source, found) in enumerate(published.groupby("source", sort=False), 1):
        rows = [
            [Cell(str(system)), *cells(*map(number, scores["score"]))]
            for system, scores in found.groupby("system", sort=False)
        ]
        levels = zip(*(re.split("[ :]", name) for name in found["column"].unique()), strict=True)
        *above, header = [["", *titles] for titles in levels]
        blocks += [
            Heading(3, str(source)),
            Paragraph(found["caveat"].iloc[0]),
            Table(header, rows, above=above, name=f"published-{place}", caption=str(source)),
        ]
    return blocks


def _ordered(frame: pd.DataFrame, order: Sequence[str]) -> pd.DataFrame:
    places = {name: place for place, name in enumerate(order)}
    return frame.sort_values("system", key=lambda names: names.map(places), kind="stable")
