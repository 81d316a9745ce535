"""The table of ranks over tasks."""

from collections.abc import Sequence

import pandas as pd

from damt_bench.reports.document import Cell, Table, cells, records
from damt_bench.reports.numbers import number, probability
from damt_bench.reports.scores import TIERS


def rank_table(ranking: pd.DataFrame) -> Table:
    metric, tasks, unadapted = (ranking.attrs[key] for key in ("metric", "tasks", "unadapted"))
    form, title = f".{metric['decimals']}f", metric["title"]
    rows: list[Sequence[Cell] | str] = []
    notes = [f"Tasks: {'; '.join(tasks)}."]
    for tier, systems in ranking.groupby("tier", sort=False):
        rows.append(TIERS[str(tier)])
        for row in records(systems):
            best = len(systems) > 1 and row.mean_rank == systems["mean_rank"].min()
            rank = Cell(number(row.mean_rank) or "not ranked", "†" * row.behind, best)
            means = (number(row.mean_score, form), number(row.mean_gain, f"+z{form}"))
            wins = "" if row.lacks else str(row.wins)
            rows.append([Cell(row.label), rank, *cells(*means, wins, str(row.tasks))])
            if row.lacks:
                notes.append(f"{row.label} is not ranked, as it lacks {row.lacks}.")
        if not pd.isna(p := (first := records(systems)[0]).p_tasks):
            critical = first.critical_difference
            test = "Wilcoxon's signed-rank test" if pd.isna(critical) else "Friedman's test"
            further = (
                ""
                if pd.isna(critical)
                else f", and Nemenyi's critical difference is {critical:.2f}"
            )
            found = f"p {'= ' * (p >= 0.001)}{probability(p, False)}"
            notes.append(f"{TIERS[str(tier)]}: {test} gives {found}{further}.")
    if ranking["p_tasks"].isna().all():
        notes.append("A test over tasks needs six of them, and two systems in a tier.")
    else:
        notes.append("† ranks significantly behind the first of its tier (Demšar 2006).")
    notes.append(f"Ranks and wins are within a tier. Signature: {ranking.attrs['signature']}")
    gain = f"mean gain over {unadapted}" if unadapted else "mean gain"
    header = ["system", "mean rank", f"mean {title}", gain, "wins", "tasks"]
    return Table(header, rows, notes=notes, name="ranking", caption=f"Ranks over tasks, by {title}")
