"""The table that `compare` prints."""

import os
from collections.abc import Sequence

import pandas as pd

from damt_bench.reports.document import Cell, Table, cells
from damt_bench.reports.numbers import interval, number, probability
from damt_bench.reports.scores import MARKS, mark


def comparison_table(compared: pd.DataFrame) -> Table:
    """Return a table with a block of rows for each metric."""
    resamples = compared.attrs["resamples"]
    names = list(compared["system"])
    shared = os.path.commonprefix(names)  # noqa: RUF071
    folder = shared[: shared.rfind(os.sep) + 1]
    rows: list[Sequence[Cell] | str] = []
    metrics, signatures = compared.attrs["metrics"], compared.attrs["signatures"]
    for metric, title, better, decimals in (described.values() for described in metrics):
        form = f".{decimals}f"
        rows.append(title if better else f"{title} (lower is better)")
        for row in compared.to_dict("records"):
            gain, low, high, p, p_holm, wins = (
                row[f"{name}_{metric}"] for name in ("gain", "low", "high", "p", "p_holm", "wins")
            )
            rows.append(
                [
                    Cell(row["system"].removeprefix(folder)),
                    Cell(number(row[metric], form), mark(row[f"answer_{metric}"])),
                    *cells(
                        number(gain, f"+z{form}") or "baseline", interval(low, high, f"+z{form}")
                    ),
                    *cells(
                        *(probability(value, p * resamples < 1) for value in (p, p_holm)),
                        number(wins, ".1%"),
                    ),
                ]
            )
    notes = [f"{MARKS}: {compared.attrs['test']}."]
    notes += [f"{metric['title']}: {signatures[metric['name']]}" for metric in metrics]
    notes += compared.attrs["notes"]
    notes += [f"The files are in {folder}"] if folder else []
    header = ["system", "score", "difference", "95% interval", "p", "Holm", "wins"]
    return Table(header, rows, notes=notes)
