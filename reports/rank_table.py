"""The table of ranks over tasks."""

from collections.abc import Sequence

import pandas as pd

from damt_bench.reports.document import Cell, Table, cells, records
from damt_bench.reports.numbers import number, probability
from damt_bench.reports.scores import TIERS


def rank_table(ranking: pd.DataFrame, folded: bool = False) -> Table:
    """Return the table. If it is `folded`, only its warnings stand under it in the open."""
    metric, tasks, unadapted = (ranking.attrs[key] for key in ("metric", "tasks", "unadapted"))
    form, title = f".{metric['decimals']}f", metric["title"]
    rows: list[Sequence[Cell] | str] = []
    warnings, notes = [], [f"Tasks: {'; '.join(tasks)}."]
    for tier, systems in ranking.groupby("tier", sort=False):
        rows.append(TIERS[str(tier)])
        for row in records(systems):
            name = f"{row.label} (collapsed)" if row.collapsed else row.label
            is_best = len(systems) > 1 and row.mean_rank == systems["mean_rank"].min()
            mark = "†" if row.behind else ""
            rank = Cell(number(row.mean_rank) or "not ranked", mark, is_best and not row.collapsed)
            means = (number(row.mean_score, form), number(row.mean_gain, f"+z{form}"))
            wins = "" if row.lacks else str(row.wins)
            rows.append([Cell(name), rank, *cells(*means, wins, str(row.tasks))])
            if row.lacks:
                warnings.append(f"{row.label} is not ranked, as it lacks {row.lacks}.")
            if row.collapsed:
                warnings.append(f"{row.label} has collapsed on {row.collapsed}.")
        first = records(systems)[0]
        if not pd.isna(first.p_tasks):
            notes.append(f"{TIERS[str(tier)]}: {_test(first.p_tasks, first.critical_difference)}.")
    if ranking["p_tasks"].isna().all():
        notes.append("A test over tasks needs six of them, and two systems in a tier.")
    else:
        warnings.append("† ranks significantly behind the first of its tier (Demšar 2006).")
    notes.append(f"Ranks and wins are within a tier. Signature: {ranking.attrs['signature']}")
    gain = f"mean gain over {unadapted}" if unadapted else "mean gain"
    return Table(
        ["system", "mean rank", f"mean {title}", gain, "wins", "tasks"],
        rows,
        notes=warnings if folded else [*warnings, *notes],
        details=notes if folded else (),
        name="ranking",
        caption=f"Ranks over tasks, by {title}",
    )


def _test(p: float, critical: float) -> str:
    found = f"p {probability(p, False)}" if p < 0.001 else f"p = {p:.3f}"
    if pd.isna(critical):
        return f"Wilcoxon's signed-rank test gives {found}"
    return f"Friedman's test gives {found}, and Nemenyi's critical difference is {critical:.2f}"
