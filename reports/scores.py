"""The tables of scores. A `metric` here is a row of the frame `metrics`."""

import math
import re
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from damt_bench.reports.document import Cell, Table, cells, records
from damt_bench.reports.numbers import duration, interval, number, probability

Place = Literal["terminal", "page", "paper"]

TIERS = {
    "no in-domain pairs": "Without in-domain pairs",
    "in-domain pairs": "With in-domain pairs",
    "ceiling": "Ceiling: all in-domain pairs",
    "external": "External: training data unknown",
}
MARKS = "* better, † worse than the baseline at p < 0.05 after Holm's correction"
_MARK_OF = {"better": "*", "worse": "†"}
_OUT_DATA = {"out-parallel": "pairs", "out-mono": "text", "selection-pool": "pool"}
_IN_DATA = {
    *("in-mono-source", "in-mono-target", "extra-mono"),
    *("in-parallel", "in-parallel-all", "in-dev"),
}
_PAIRS_FROM = {"in-dev": "pairs of dev", "selection-pool": "pairs in the pool"}
_LONGEST_DOMAIN = 16


def score_table(
    summary: pd.DataFrame, metrics: Sequence[Any], published: pd.DataFrame, place: Place
) -> Table:
    """Return one task's systems, ranked within their tiers by the first of the metrics."""
    primary, first = metrics[0], records(summary)[0]
    against = {name.partition(" @ ")[0] for name in summary["baseline"] if name}
    out_data, in_data = _data_title(first.out_domain, "out"), _data_title(first.in_domain, "in")
    titles = {"system": "system", "out data": out_data, "in data": in_data}
    titles |= {f"{primary.name} score": primary.title, "gain": "gain"}
    if len(against) > 1 or not against <= set(summary["label"]):
        titles["over"] = "over"
    titles |= {"p": "p", **{f"{metric.name} score": metric.title for metric in metrics[1:]}}
    if summary["trials"].max() > 1:
        titles["trials"] = "trials"
    if place == "paper" and summary["trained_parameters"].notna().any():
        titles["parameters"] = "trained parameters"

    def describe(row: Any, tier: pd.DataFrame) -> dict[str, Cell]:
        gain, p, p_holm = (getattr(row, f"{key}_{primary.name}") for key in ("gain", "p", "p_holm"))
        is_baseline = row.system in set(summary["baseline"]) and not row.baseline
        texts = {
            "system": f"{row.system} (collapsed)" if row.status == "collapsed" else row.system,
            "out data": _out_data(row),
            "in data": _in_data(row),
            "gain": "baseline" if is_baseline else number(gain, _signed(primary)),
            "over": row.baseline.partition(" @ ")[0],
            "p": probability(p_holm, p * row.resamples < 1),
            "trials": str(row.trials),
            "parameters": number(row.trained_parameters, ",.0f"),
        }
        found = {key: Cell(text) for key, text in texts.items()}
        for metric in metrics[:1] if row.status == "failed" else metrics:
            with_spread = metric is primary or place != "terminal"
            found[f"{metric.name} score"] = _score(row, metric, tier, with_spread)
        return found

    rows: list[dict[str, Cell] | str] = []
    for name, tier in ranked(summary, primary).groupby("tier", sort=False):
        rows += [TIERS[str(name)], *(describe(row, tier) for row in records(tier))]
    if len(published) and "bleu score" in titles:
        rows.append("Published, and not run here")
        for row in records(published):
            rows.append({"system": Cell(row.system), "bleu score": Cell(str(row.bleu))})
    further = [f"{metric.name} score" for metric in reversed(metrics[1:])]
    least_first = dict.fromkeys(["trials", "out data", "ter score", "in data", *further])
    least_first.pop(f"{primary.name} score", None)
    return Table(
        list(titles.values()),
        [
            row if isinstance(row, str) else [row.get(key, Cell("")) for key in titles]
            for row in rows
        ],
        text_columns=3,
        optional=[list(titles).index(key) for key in least_first if key in titles],
        name="scores",
        caption="Scores on the test set",
    )


def interval_table(summary: pd.DataFrame, metric: Any) -> Table:
    rows = []
    for row in records(ranked(summary[summary["status"] != "failed"], metric)):
        low, high, wins = (getattr(row, f"{key}_{metric.name}") for key in ("low", "high", "wins"))
        gain = interval(low, high, _signed(metric)), number(wins, ".1%")
        rows.append(
            cells(row.system, row.baseline, *gain, number(row.dev_bleu), number(row.out_bleu))
        )
    header = ["system", "baseline", "95% interval of gain", "wins", "dev BLEU", "out BLEU"]
    how = "the confidence that" if summary["seeds"].max() > 1 else "resamples in which"
    note = (
        f"wins: {how} {metric.title} beats the baseline's. out BLEU: on the out domain's test set."
    )
    return Table(header, rows, 2, [note], name="intervals", caption="Gains, and the other sets")


def cost_table(summary: pd.DataFrame, metric: Any) -> Table:
    built = summary[(summary["status"] != "failed") & (summary["tier"] != "external")]
    shown = ranked(built, metric)
    columns = {
        "updates": [number(count, ",.0f") for count in shown["updates"]],
        "forward updates": [number(count, ",.0f") for count in shown["scored_updates"]],
        "trials": list(map(str, shown["trials"])),
        "training": list(map(duration, shown["seconds"])),
        "on": list(shown["device"]),
        "sentences/s": [
            number(rate, ",.1f" if rate < 100 else ",.0f") for rate in shown["sentences_per_second"]
        ],
        "translating on": list(shown["translating_device"]),
        "MB": [number(size, ",.1f") for size in shown["megabytes"]],
    }
    if columns["translating on"] == columns["on"]:
        del columns["translating on"]
    columns = {title: column for title, column in columns.items() if any(column)}
    note = "training: by the wall clock, with the starting model's. trials: settings tried on dev."
    if "forward updates" in columns:
        note += " forward updates: those from the source language into the target language."
    rows = [cells(*row) for row in zip(shown["system"], *columns.values(), strict=True)]
    return Table(["system", *columns], rows, notes=[note], name="cost", caption="Cost")


def seed_table(summary: pd.DataFrame, primary: Any, metrics: Sequence[Any]) -> Table:
    rows = [
        cells(
            row.system,
            str(row.seeds),
            interval(row.seeds_low, row.seeds_high, f"z.{primary.decimals}f"),
            interval(row.seeds_gain_low, row.seeds_gain_high, _signed(primary)),
            *(
                number(getattr(row, f"sd_{metric.name}"), f".{metric.decimals}f")
                for metric in metrics
            ),
        )
        for row in records(ranked(summary, primary))
        if row.status != "failed"
    ]
    note = (
        "95% t-intervals and standard deviations over seeds alone, on this one test set. The "
        "marks, p-values and all other intervals cover the test set too."
    )
    header = ["system", "seeds", f"{primary.title} over seeds", "gain over seeds"]
    return Table(
        [*header, *(f"sd {metric.title}" for metric in metrics)],
        rows,
        notes=[note],
        name="seeds",
        caption="Variation over seeds",
    )


def overview_table(summary: pd.DataFrame, metric: Any) -> Table:
    """Return the score of each method on each task."""
    summary = summary[summary["full_size"]]
    tasks = list(summary["task"].unique())
    rows: list[Sequence[Cell] | str] = []
    for name, title in TIERS.items():
        tier = summary[summary["tier"] == name]
        rows += [title] if len(tier) else []
        for label, systems in tier.groupby("label", sort=False):
            found = dict.fromkeys(tasks, Cell(""))
            for row in records(systems):
                cell = _score(row, metric, tier[tier["task"] == row.task], with_spread=True)
                if row.status == "collapsed":
                    cell = Cell(f"(collapsed) {cell.text}", cell.mark)
                found[row.task] = cell
            against = dict.fromkeys(
                baseline.partition(" @ ")[0] for baseline in systems["baseline"]
            )
            rows.append([Cell(str(label)), *found.values(), Cell(", ".join(against))])
    named = summary.drop_duplicates("task")
    above = [["", *named["pair"], ""], ["from", *named["out_domain"], ""]]
    targets = [
        row.in_domain if row.test_domain == row.in_domain else f"{row.in_domain}@{row.test_domain}"
        for row in records(named)
    ]
    header, caption = ["to", *targets, "marks against"], f"{metric.title} on each task"
    return Table(header, rows, above=above, name="overview", caption=caption)


def overview_frame(summary: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return the overview as numbers, for a spreadsheet."""
    summary = summary[summary["full_size"]]
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for row in records(summary.sort_values("tier", key=_tier_order, kind="stable")):
        scores = rows.setdefault((row.tier, row.label), {"tier": row.tier, "system": row.label})
        scores[row.task] = "failed" if row.status == "failed" else getattr(row, metric)
    return pd.DataFrame(rows.values(), columns=["tier", "system", *summary["task"].unique()])


def ranked(summary: pd.DataFrame, metric: Any) -> pd.DataFrame:
    """Sort by tier, and then by the metric. On a curve, a label's sizes stay together."""
    rank = summary[metric.name] * (-1 if metric.higher_is_better else 1)
    best = rank.groupby(summary["label"]).transform("min")
    order = summary[["label", "size"]].assign(place=_tier_order(summary["tier"]), best=best)
    return summary.loc[order.sort_values(["place", "best", "label", "size"]).index]


def mark(answer: str) -> str:
    return _MARK_OF.get(answer, "")


def _signed(metric: Any) -> str:
    return f"+z.{metric.decimals}f"


def _tier_order(tiers: "pd.Series[str]") -> "pd.Series[int]":
    return tiers.map({tier: place for place, tier in enumerate(TIERS)})


def _data_title(domain: str, side: str) -> str:
    is_short = len(domain) <= _LONGEST_DOMAIN and domain != "none"
    return f"{domain} data" if is_short else f"{side}-domain data"


def _out_data(row: Any) -> str:
    if row.tier == "external":
        return "unknown"
    read = [what for name, what in _OUT_DATA.items() if name in row.reads.split()]
    return ", ".join(["pretraining", *read] if row.pretraining_data else read) or "none"


def _in_data(row: Any) -> str:
    if row.tier == "external":
        return "unknown"
    read, learned, parts = set(row.reads.split()), row.in_pairs_from.split(), []
    if learned:
        kind = _PAIRS_FROM.get(row.in_pairs_from, "pairs")
        parts.append(kind if pd.isna(row.in_pairs) else f"{row.in_pairs:,} {kind}")
    languages = re.split(":" if ":" in row.pair else "-", row.pair)
    sides = zip(languages, ("in-mono-source", "in-mono-target"), strict=False)
    if with_text := [language for language, resource in sides if resource in read]:
        parts.append(f"{'+'.join(with_text)} text")
    if "extra-mono" in read:
        parts.append("extra text")
    parts += sorted(read - {*_OUT_DATA, *_IN_DATA})
    if "in-dev" in read and "in-dev" not in learned:
        parts.append("dev pairs")
    return ", ".join(parts) or "none"


def _score(row: Any, metric: Any, peers: pd.DataFrame, with_spread: bool) -> Cell:
    if row.status == "failed":
        return Cell("failed")
    name, form = metric.name, f".{metric.decimals}f"
    value, sound = getattr(row, name), peers.loc[peers["status"] == "ok", name]
    text = number(value, form)
    if with_spread and not math.isnan(spread := getattr(row, f"sd_{name}")):
        text += f" ± {spread:{form}}"
    best = len(sound) > 1 and value == (sound.max() if metric.higher_is_better else sound.min())
    return Cell(text, mark(getattr(row, f"answer_{name}")), best and row.status == "ok")
