"""The tables that `compare` and `check` print."""

import os
from collections.abc import Sequence

import pandas as pd

from damt_bench.reports.document import Cell, Table, cells, records
from damt_bench.reports.numbers import interval, number, probability, signed
from damt_bench.reports.scores import MARKS, mark


def comparison_table(compared: pd.DataFrame) -> Table:
    """A block of rows for each metric."""
    resamples = compared.attrs["resamples"]
    names = list(compared["system"])
    shared = os.path.commonprefix(names)  # noqa: RUF071
    folder = shared[: shared.rfind(os.sep) + 1]
    rows: list[Sequence[Cell] | str] = []
    metrics, signatures = compared.attrs["metrics"], compared.attrs["signatures"]
    for metric, title, better in (it.values() for it in metrics):
        rows.append(title if better else f"{title} (lower is better)")
        for row in compared.to_dict("records"):
            gain, low, high, p, p_holm, wins = (
                row[f"{name}_{metric}"] for name in ("gain", "low", "high", "p", "p_holm", "wins")
            )
            rows.append(
                [
                    Cell(row["system"].removeprefix(folder)),
                    Cell(number(row[metric]), mark(better, gain, p_holm)),
                    *cells(signed(gain) or "baseline", interval(low, high)),
                    *cells(
                        *(probability(it, p * resamples < 1) for it in (p, p_holm)),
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


def check_table(outcomes: pd.DataFrame) -> Table:
    rows: list[Sequence[Cell] | str] = []
    for task, found in outcomes.groupby("task", sort=False):
        rows.append(str(task))
        for row in records(found):
            result = (row.remark or "ok") if row.holds else f"OUT {row.remark}".strip()
            rows.append(
                cells(row.check, result, row.expected, number(row.found), signed(row.moved))
            )
    out = list(outcomes.loc[~outcomes["holds"], "check"])
    total = int(((outcomes["expected"] != "") | ~outcomes["holds"]).sum())
    note = (
        f"{len(out)} of {total} checks are out: {'; '.join(out)}."
        if out
        else f"All {total} checks hold."
    )
    return Table(["check", "result", "expected", "found", "moved"], rows, 2, [note])
