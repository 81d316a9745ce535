"""The tables of scores."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from damt_bench.reports.document import Cell, Table, cells, records
from damt_bench.reports.numbers import duration, interval, number, probability, signed

ALPHA = 0.05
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


def score_table(
    summary: pd.DataFrame, metrics: Sequence[Any], verdicts: Sequence[str], notes: Sequence[str]
) -> Table:
    """One task's systems, ranked within their tiers."""
    tuned = bool(summary["trials"].max() > 1)
    with_pairs = bool((summary["in_pairs"] > 0).any())

    def describe(row: Any, tier: pd.DataFrame) -> list[Cell]:
        bleu, *others = (_score(row, metric, tier) for metric in metrics)
        if row.status == "failed":
            others = cells("") * len(others)
        gain = "baseline" if row.system in set(summary["baseline"]) and not row.baseline else ""
        at_limit = row.p_bleu * row.resamples < 1
        return [
            *cells(_name(row), _data(row)),
            *cells("" if pd.isna(row.in_pairs) else f"{row.in_pairs:,}") * with_pairs,
            bleu,
            *cells(signed(row.gain_bleu) or gain, probability(row.p_holm_bleu, at_limit)),
            *others,
            *cells(str(row.trials)) * tuned,
        ]

    header = ["system", "data", *["pairs"] * with_pairs, "BLEU", "gain", "p"]
    header += [*(metric.title for metric in metrics[1:]), *["trials"] * tuned]
    return Table(
        header, _by_tier(summary, describe), text_columns=2, notes=notes, verdicts=verdicts
    )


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
    wins = "the confidence that" if summary["seeds"].max() > 1 else "resamples in which"
    note = (
        f"wins: {wins} BLEU beats the baseline's. out BLEU: on the out domain's test "
        "set. updates, time: training, shared parents included. trials: settings tried on dev."
    )
    rows = [describe(row) for row in records(ranked(summary)) if row.status != "failed"]
    return Table([*header, "updates", "time", "trials"], rows, notes=[note])


def seed_table(summary: pd.DataFrame, metrics: Sequence[Any]) -> Table:
    rows = [
        cells(
            row.system,
            str(row.seeds),
            interval(row.seeds_low, row.seeds_high, "z.2f"),
            interval(row.seeds_gain_low, row.seeds_gain_high),
            *(number(getattr(row, f"sd_{metric.name}")) for metric in metrics),
        )
        for row in records(ranked(summary))
        if row.status != "failed"
    ]
    note = (
        "95% t-intervals and standard deviations over seeds alone, on this one test set. The "
        "marks, p-values and all other intervals cover the test set too."
    )
    header = ["system", "seeds", "BLEU over seeds", "gain over seeds"]
    return Table([*header, *(f"sd {metric.title}" for metric in metrics)], rows, notes=[note])


def overview_table(summary: pd.DataFrame, metric: Any, notes: Sequence[str]) -> Table:
    """The score of each method on each task."""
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
                _score(found[task], metric, peers[task], flag=True) if task in found else Cell("")
                for task in tasks
            ]
            rows.append([Cell(str(label)), *scores])
    named = summary.drop_duplicates("task")
    above = [["", *named["pair"]], ["from", *named["out_domain"]]]
    return Table(["to", *named["in_domain"]], rows, notes=notes, above=above)


def overview_frame(summary: pd.DataFrame) -> pd.DataFrame:
    """The same as numbers, for a spreadsheet."""
    summary = summary[summary["full_size"]]
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for row in records(summary.sort_values("tier", key=_tier_order, kind="stable")):
        scores = rows.setdefault((row.tier, row.label), {"tier": row.tier, "system": row.label})
        scores[row.task] = "failed" if row.status == "failed" else row.bleu
    return pd.DataFrame(rows.values(), columns=["tier", "system", *summary["task"].unique()])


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
    listed = " ".join(known + [name for name in read if name not in DATA])
    return " + ".join(filter(None, (row.pretraining_data, listed))) or "none"


def _score(row: Any, metric: Any, peers: pd.DataFrame, flag: bool = False) -> Cell:
    """`metric` is a row of the frame `metrics`."""
    if row.status == "failed":
        return Cell("failed")
    name, better = metric.name, metric.higher_is_better
    value, sound = getattr(row, name), peers.loc[peers["status"] == "ok", name]
    text = number(value)
    if name == "bleu" and not math.isnan(row.sd_bleu):
        text += f" ± {row.sd_bleu:.2f}"
    if flag and row.status == "collapsed":
        text = f"(collapsed) {text}"
    best = len(sound) > 1 and value == (sound.max() if better else sound.min())
    gain, p_holm = getattr(row, f"gain_{name}"), getattr(row, f"p_holm_{name}")
    return Cell(text, mark(better, gain, p_holm), best and row.status == "ok")


def mark(higher_is_better: bool, gain: float, p_holm: float) -> str:
    if not p_holm < ALPHA:
        return ""
    return "*" if (gain > 0) == higher_is_better else "†"
