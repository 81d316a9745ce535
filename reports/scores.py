"""The tables of scores."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from damt_bench.reports.document import Cell, Table, cells, records
from damt_bench.reports.numbers import duration, interval, number, probability, signed

ALPHA = 0.05
METRICS = {"bleu": "BLEU", "chrf2": "chrF2", "chrf1": "chrF1", "ter": "TER"}
TIERS = {
    "no in-domain pairs": "Without in-domain pairs",
    "in-domain pairs": "With in-domain pairs",
    "ceiling": "Ceiling: all in-domain pairs",
    "external": "External: training data unknown",
}
# A short name for each resource, and what it means.
DATA = {
    "out-parallel": ("out", "out-of-domain pairs"),
    "out-mono": ("out-mono", "out-of-domain text"),
    "in-mono-source": ("in-src", "in-domain source text"),
    "in-mono-target": ("in-tgt", "in-domain target text"),
    "in-parallel": ("in-pairs", "in-domain pairs"),
    "in-parallel-all": ("in-all", "all in-domain pairs"),
    "extra-mono": ("extra", "extra monolingual text"),
    "selection-pool": ("pool", "the selection pool"),
    "in-dev": ("dev", "in-domain dev pairs"),
}
MARKS = "* better, † worse than the baseline at p < 0.05 after Holm's correction"


def score_table(summary: pd.DataFrame, notes: Sequence[str]) -> Table:
    """One task's systems, ranked within their tiers."""

    def describe(row: Any, tier: pd.DataFrame) -> list[Cell]:
        bleu, *others = (_score(row, metric, tier) for metric in METRICS)
        if row.status == "failed":
            others = cells("", "", "")
        gain = "baseline" if row.system in set(summary["baseline"]) and not row.baseline else ""
        return [
            *cells(_name(row), _data(row)),
            bleu,
            *cells(signed(row.gain_bleu) or gain, probability(row.p_holm_bleu)),
            *others,
        ]

    header = ["system", "data", "BLEU", "gain", "p", "chrF2", "chrF1", "TER"]
    return Table(header, _by_tier(summary, describe), text_columns=2, notes=notes)


def cost_table(summary: pd.DataFrame) -> Table:
    def describe(row: Any) -> list[Cell]:
        cost = (f"{row.updates:,.0f}", duration(row.seconds), str(row.trials))
        return cells(
            row.system,
            interval(row.low_bleu, row.high_bleu),
            number(row.wins_bleu, ".1%"),
            number(row.dev_bleu),
            number(row.out_bleu),
            *(("", "", "") if row.tier == "external" else cost),
        )

    header = ["system", "95% interval of gain", "wins", "dev BLEU", "out BLEU"]
    note = (
        "wins: resamples in which BLEU beats the baseline's. out BLEU: on the out domain's test "
        "set. updates, time: training, shared parents included. trials: settings tried on dev."
    )
    rows = [describe(row) for row in records(ranked(summary)) if row.status != "failed"]
    return Table([*header, "updates", "time", "trials"], rows, notes=[note])


def seed_table(summary: pd.DataFrame) -> Table:
    rows = [
        cells(
            row.system,
            str(row.seeds),
            interval(row.seeds_low, row.seeds_high, "z.2f"),
            interval(row.seeds_gain_low, row.seeds_gain_high),
            *(number(getattr(row, f"sd_{metric}")) for metric in METRICS),
        )
        for row in records(ranked(summary))
        if row.status != "failed"
    ]
    note = (
        "95% t-intervals and standard deviations over seeds. A claim about a method, and not only "
        "about these trained systems, needs an interval of the gain that excludes 0."
    )
    header = ["system", "seeds", "BLEU over seeds", "gain over seeds"]
    return Table([*header, *(f"sd {name}" for name in METRICS.values())], rows, notes=[note])


def overview_table(summary: pd.DataFrame) -> Table:
    """BLEU of each method on each task."""
    summary = summary[summary["full_size"]]
    tasks = list(summary["task"].unique())
    rows: list[Sequence[Cell] | str] = []
    for name, title in TIERS.items():
        tier = summary[summary["tier"] == name]
        peers = {task: tier[tier["task"] == task] for task in tasks}
        rows += [title] if len(tier) else []
        for label, systems in tier.groupby("label", sort=False):
            found = {row.task: row for row in records(systems)}
            scores = [
                _score(found[task], "bleu", peers[task], flag=True) if task in found else Cell("")
                for task in tasks
            ]
            rows.append([Cell(str(label)), *scores])
    return Table(["system", *tasks], rows, notes=[f"BLEU. {MARKS} within each task."])


def overview_frame(summary: pd.DataFrame) -> pd.DataFrame:
    """The same as numbers, for a spreadsheet."""
    summary = summary[summary["full_size"]]
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for row in records(summary.sort_values("tier", key=_tier_order, kind="stable")):
        scores = rows.setdefault((row.tier, row.label), {"tier": row.tier, "system": row.label})
        scores[row.task] = "failed" if row.status == "failed" else row.bleu
    return pd.DataFrame(rows.values(), columns=["tier", "system", *summary["task"].unique()])


def comparison_table(compared: pd.DataFrame) -> Table:
    """The outcome of `compare`: a block of rows for each metric."""
    rows: list[Sequence[Cell] | str] = []
    for metric, title in METRICS.items():
        rows.append(f"{title} (lower is better)" if metric == "ter" else title)
        for row in compared.to_dict("records"):
            gain, low, high, p, p_holm, wins = (
                row[f"{name}_{metric}"] for name in ("gain", "low", "high", "p", "p_holm", "wins")
            )
            rows.append(
                [
                    Cell(row["system"]),
                    Cell(number(row[metric]), _mark(metric, gain, p_holm)),
                    *cells(signed(gain) or "baseline", interval(low, high)),
                    *cells(probability(p), probability(p_holm), number(wins, ".1%")),
                ]
            )
    notes = [f"{MARKS}: {compared.attrs['test']}.", *signatures(compared.attrs["signatures"])]
    header = ["system", "score", "difference", "95% interval", "p", "Holm", "wins"]
    return Table(header, rows, notes=notes)


def score_notes(summary: pd.DataFrame, task: Any, terms: Mapping[str, str]) -> list[str]:
    """What a reader must know to trust one task's table."""
    rows = records(summary)
    notes = [f"{row.system}: {row.problem}." for row in rows if row.status != "ok"]
    if task.changed_outputs:
        notes.append(
            f"These outputs no longer give their scores in results.csv: {task.changed_outputs}. "
            "This table scores the files as they are now."
        )
    if tested := [row for row in rows if row.baseline]:
        labels = dict(zip(summary["system"], summary["label"], strict=True))
        against: dict[str, dict[str, None]] = {}
        for row in tested:
            against.setdefault(labels[row.baseline], {})[row.label] = None
        usual, *rare = sorted(against, key=lambda label: -len(against[label]))
        exceptions = "".join(f"; {label} for {', '.join(against[label])}" for label in rare)
        notes.append(f"Baseline: {usual}{exceptions}. gain and p (corrected) are for BLEU.")
        notes.append(f"{MARKS}: {task.test}.")
    if summary["seeds"].max() == 1:
        notes.append("One seed: the tests do not cover the variation between trainings.")
    else:
        notes.append("Scores are means over seeds, ± the standard deviation for BLEU.")
    read = {name for row in rows for name in row.reads.split()}
    if legend := [
        f"{short} = {meaning}" for name, (short, meaning) in DATA.items() if name in read
    ]:
        notes.append(f"data: {'; '.join(legend)}.")
    notes.append(terms_note(terms))
    notes += _variants(rows, terms)
    notes.append(f"Split: {task.split}")
    return notes + signatures({metric: getattr(task, f"signature_{metric}") for metric in METRICS})


def terms_note(terms: Mapping[str, str]) -> str:
    names = {
        "start": "Start",
        "pretraining": "Pre-training",
        "backbone": "Backbone",
        "preset": "Preset",
        "suite": "Suite",
        "vary": "Varied (lines follow @)",
    }
    return " ".join(f"{title}: {terms[key]}." for key, title in names.items() if key in terms)


def signatures(by_metric: Mapping[str, str]) -> list[str]:
    return [f"{METRICS[metric]}: {text}" for metric, text in by_metric.items()]


def ranked(summary: pd.DataFrame) -> pd.DataFrame:
    """By tier, and then by BLEU. On a curve, a label's sizes stay together."""
    best = summary.groupby("label")["bleu"].transform("max")
    order = summary.assign(place=_tier_order(summary["tier"]), best=-best)
    return summary.loc[order.sort_values(["place", "best", "label", "size"]).index]


def _tier_order(tiers: "pd.Series[str]") -> "pd.Series[int]":
    return tiers.map({tier: place for place, tier in enumerate(TIERS)})


def _by_tier(
    summary: pd.DataFrame, describe: Callable[[Any, pd.DataFrame], list[Cell]]
) -> list[Sequence[Cell] | str]:
    rows: list[Sequence[Cell] | str] = []
    for name, tier in ranked(summary).groupby("tier", sort=False):
        rows += [TIERS[str(name)], *(describe(row, tier) for row in records(tier))]
    return rows


def _name(row: Any) -> str:
    return f"{row.system} (collapsed)" if row.status == "collapsed" else str(row.system)


def _data(row: Any) -> str:
    if row.tier == "external":
        return "external"
    read = row.reads.split()
    known = [short for name, (short, _) in DATA.items() if name in read]
    return " ".join(known + [name for name in read if name not in DATA]) or "none"


def _score(row: Any, metric: str, peers: pd.DataFrame, flag: bool = False) -> Cell:
    if row.status == "failed":
        return Cell("failed")
    value, sound = getattr(row, metric), peers.loc[peers["status"] == "ok", metric]
    text = number(value)
    if metric == "bleu" and not math.isnan(row.sd_bleu):
        text += f" ± {row.sd_bleu:.2f}"
    if flag and row.status == "collapsed":
        text = f"(collapsed) {text}"
    best = len(sound) > 1 and value == (sound.min() if metric == "ter" else sound.max())
    mark = _mark(metric, getattr(row, f"gain_{metric}"), getattr(row, f"p_holm_{metric}"))
    return Cell(text, mark, best and row.status == "ok")


def _mark(metric: str, gain: float, p_holm: float) -> str:
    if not p_holm < ALPHA:
        return ""
    return "*" if (gain < 0 if metric == "ter" else gain > 0) else "†"


def _variants(rows: Sequence[Any], terms: Mapping[str, str]) -> list[str]:
    """How each labelled variant departs from its plain method, or from the run's terms."""
    plain = {row.method: json.loads(row.options) for row in rows if row.label == row.method}
    notes = {}
    for row in rows:
        if row.label == row.method or row.tier == "external":
            continue
        usual = {**terms, **plain.get(row.method, {})}
        given = {key: getattr(row, key) for key in ("start", "backbone") if getattr(row, key)}
        changes = [
            f"{key} = {value if isinstance(value, str) else json.dumps(value)}"
            for key, value in {**given, **json.loads(row.options)}.items()
            if key not in usual or usual[key] != value
        ]
        how = f" with {', '.join(changes)}" if changes else ""
        notes[row.label] = f"{row.label} is {row.method}{how}."
    return list(notes.values())
