"""The tables of scores."""

import math
import re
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
_INSIDE = (
    "in-mono-source",
    "in-mono-target",
    "in-parallel",
    "in-parallel-all",
    "extra-mono",
    "in-dev",
)
_LONGEST_DOMAIN = 16
MARKS = "* better, † worse than the baseline at p < 0.05 after Holm's correction"


def score_table(summary: pd.DataFrame, metrics: Sequence[Any], published: pd.DataFrame) -> Table:
    """One task's systems, ranked within their tiers."""
    first, tuned = records(summary)[0], bool(summary["trials"].max() > 1)
    labels = dict(zip(summary["system"], summary["label"], strict=True))
    against = {labels[name] for name in summary["baseline"] if name}

    def describe(row: Any, tier: pd.DataFrame) -> list[Cell]:
        bleu, *others = (_score(row, metric, tier) for metric in metrics)
        if row.status == "failed":
            others = cells("") * len(others)
        gain = "baseline" if row.system in set(summary["baseline"]) and not row.baseline else ""
        at_limit = row.p_bleu * row.resamples < 1
        return [
            *cells(_name(row), *_data(row)),
            bleu,
            Cell(signed(row.gain_bleu) or gain),
            *cells(labels.get(row.baseline, "")) * (len(against) > 1),
            Cell(probability(row.p_holm_bleu, at_limit)),
            *others,
            *cells(str(row.trials)) * tuned,
        ]

    domains = {"out-domain": first.out_domain, "in-domain": first.in_domain}
    header = ["system"]
    for side, name in domains.items():
        header.append(f"{name if len(name) <= _LONGEST_DOMAIN and name != 'none' else side} data")
    header += ["BLEU", "gain", *["over"] * (len(against) > 1), "p"]
    header += [*(metric.title for metric in metrics[1:]), *["trials"] * tuned]
    rows = _by_tier(summary, describe)
    if len(published):
        rows.append("Published, and not run here")
        blanks = [""] * (len(header) - 4)
        rows += [cells(it.system, "", "", f"{it.bleu:.1f}", *blanks) for it in records(published)]
    return Table(header, rows, text_columns=3, name="scores", caption="Scores on the test set")


def interval_table(summary: pd.DataFrame) -> Table:
    rows = [
        cells(
            row.system,
            row.baseline,
            interval(row.low_bleu, row.high_bleu),
            number(row.wins_bleu, ".1%"),
            number(row.dev_bleu),
            number(row.out_bleu),
        )
        for row in records(ranked(summary))
        if row.status != "failed"
    ]
    header = ["system", "baseline", "95% interval of gain", "wins", "dev BLEU", "out BLEU"]
    wins = "the confidence that" if summary["seeds"].max() > 1 else "resamples in which"
    note = f"wins: {wins} BLEU beats the baseline's. out BLEU: on the out domain's test set."
    return Table(header, rows, 2, [note], name="intervals", caption="Gains, and the other sets")


def cost_table(summary: pd.DataFrame) -> Table:
    shown = ranked(summary[(summary["status"] != "failed") & (summary["tier"] != "external")])
    columns = {
        "updates": [number(it, ",.0f") for it in shown["updates"]],
        "scored way": [number(it, ",.0f") for it in shown["scored_updates"]],
        "trials": list(map(str, shown["trials"])),
        "training": list(map(duration, shown["seconds"])),
        "on": list(shown["device"]),
        "sentences/s": [
            number(it, ",.1f" if it < 100 else ",.0f") for it in shown["sentences_per_second"]
        ],
        "translating on": list(shown["translating_device"]),
        "MB": [number(it, ",.1f") for it in shown["megabytes"]],
    }
    if columns["translating on"] == columns["on"]:
        del columns["translating on"]
    columns = {title: column for title, column in columns.items() if any(column)}
    note = "training: by the wall clock, shared parents included. trials: settings tried on dev."
    if "scored way" in columns:
        note += " scored way: the updates that trained the direction which is scored."
    rows = [cells(*row) for row in zip(shown["system"], *columns.values(), strict=True)]
    return Table(["system", *columns], rows, notes=[note], name="cost", caption="Cost")


def seed_table(summary: pd.DataFrame, metrics: Sequence[Any]) -> Table:
    rows = [
        cells(
            row.system,
            str(row.seeds),
            interval(row.seeds_low, row.seeds_high, "z.2f"),
            interval(row.seeds_gain_low, row.seeds_gain_high),
            *(
                number(getattr(row, f"sd_{metric.name}"), f".{metric.decimals}f")
                for metric in metrics
            ),
        )
        for row in records(ranked(summary))
        if row.status != "failed"
    ]
    note = (
        "95% t-intervals and standard deviations over seeds alone, on this one test set. The "
        "marks, p-values and all other intervals cover the test set too."
    )
    header = ["system", "seeds", "BLEU over seeds", "gain over seeds"]
    return Table(
        [*header, *(f"sd {metric.title}" for metric in metrics)],
        rows,
        notes=[note],
        name="seeds",
        caption="Variation over seeds",
    )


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
            against = ", ".join(dict.fromkeys(it.partition(" @ ")[0] for it in systems["baseline"]))
            rows.append([Cell(str(label)), *scores, Cell(against)])
    named = summary.drop_duplicates("task")
    above = [["", *named["pair"], ""], ["from", *named["out_domain"], ""]]
    header, caption = ["to", *named["in_domain"], "marks against"], f"{metric.title} on each task"
    return Table(header, rows, notes=notes, above=above, name="overview", caption=caption)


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


def _data(row: Any) -> tuple[str, str]:
    """What it read of the out domain, and of the in domain."""
    if row.tier == "external":
        return "unknown", "unknown"
    read = set(row.reads.split())
    outside = {"out-parallel": "pairs", "out-mono": "text", "selection-pool": "pool"}
    general = [what for name, what in outside.items() if name in read]
    pair = re.split("[:]" if ":" in row.pair else "-", row.pair)
    sides = [
        it
        for it, side in zip(pair, ("source", "target"), strict=False)
        if f"in-mono-{side}" in read
    ]
    inside = [
        *[f"{row.in_pairs:,} pairs"] * bool(read & {"in-parallel", "in-parallel-all"}),
        *[f"{'+'.join(sides)} text"] * bool(sides),
        *["extra text"] * ("extra-mono" in read),
        *sorted(read - {*outside, *_INSIDE}),
        *["dev pairs"] * ("in-dev" in read),
    ]
    if row.pretraining_data:
        general.insert(0, row.pretraining_data)
    return ", ".join(general) or "none", ", ".join(inside) or "none"


def _score(row: Any, metric: Any, peers: pd.DataFrame, flag: bool = False) -> Cell:
    """`metric` is a row of the frame `metrics`."""
    if row.status == "failed":
        return Cell("failed")
    name, better = metric.name, metric.higher_is_better
    value, sound = getattr(row, name), peers.loc[peers["status"] == "ok", name]
    text = number(value, f".{metric.decimals}f")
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
