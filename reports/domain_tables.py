"""The tables of scores across domains."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from damt_bench.reports.document import Cell, Table, cells, records
from damt_bench.reports.numbers import interval, number
from damt_bench.reports.scores import mark

_QUESTIONS = {
    "pooling": "Against the best system that pools the domains",
    "one model for each domain": "Against the best system for that domain alone",
    "none label": "With no domain label",
    "wrong label": "With a wrong domain label",
    "unseen domain": "On an unseen domain, against the best system that pools",
}


def matrix_tables(domains: pd.DataFrame, metric: Any) -> Iterator[Table]:
    """Yield a table of systems by test sets for each language pair and out domain."""
    form = f".{metric.decimals}f"
    for (pair, out_domain), found in domains.groupby(["pair", "out_domain"], sort=False):
        tested = list(found["test_domain"].unique())
        rows: list[Sequence[Cell] | str] = []
        for in_domain, adapted in found.groupby("in_domain", sort=False):
            rows.append(f"Adapted to {in_domain}")
            for label, scores in adapted.groupby("label", sort=False):
                by_domain = {row.test_domain: _cell(row, form) for row in records(scores)}
                rows.append([Cell(str(label)), *(by_domain.get(name, Cell("")) for name in tested)])
        note = (
            f"{metric.title} on each domain's test set. In brackets is the change from the "
            "unadapted system: * better, † worse (p < 0.05, corrected for each test set)."
        )
        yield Table(
            [f"{pair}, from {out_domain}", *tested],
            rows,
            notes=[note],
            name=f"{pair} {out_domain} domains",
            caption=f"{metric.title} by the domains adapted to and tested on: {pair}",
        )


def question_table(questions: pd.DataFrame, metric: Any) -> Table:
    form = f"+z.{metric.decimals}f"
    rows: list[Sequence[Cell] | str] = []
    for (pair, out_domain, in_domain), answers in questions.groupby(
        ["pair", "out_domain", "in_domain"], sort=False
    ):
        for question, title in _QUESTIONS.items():
            if found := records(answers[answers["question"] == question]):
                rows.append(f"{title} ({pair} {out_domain}:{in_domain})")
            for row in found:
                figures = number(row.gain, form), interval(row.low, row.high, form)
                rows.append(cells(row.label, row.other, row.test_domain, row.answer, *figures))
    return Table(
        ["system", "against", "tested on", "it is", f"{metric.title} gain", "95% interval"],
        rows,
        text_columns=4,
        notes=[
            "These are the questions of Pham, Crego and Yvon (2021). Equal means within a point."
        ],
        name="several domains",
        caption="One system for several domains",
    )


def _cell(row: Any, form: str) -> Cell:
    if row.status == "failed":
        return Cell("failed")
    text = number(row.score, form)
    if gain := number(row.gain, f"+z{form}"):
        text += f" ({gain})"
    return Cell(f"(collapsed) {text}" if row.status == "collapsed" else text, mark(row.answer))
