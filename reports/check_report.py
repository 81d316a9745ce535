"""What `check` found, for people and for a CI system."""

from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from damt_bench.reports.document import Block, Cell, Heading, Table, cells, records, visible
from damt_bench.reports.numbers import number

_SIDES = ("source", "reference", "before", "after")


def check_blocks(results: pd.DataFrame) -> list[Block]:
    blocks: list[Block] = [_check_table(results)]
    for row in records(results[results["sentences"].map(bool)]):
        rows: list[Sequence[Cell] | str] = []
        for sentence in row.sentences:
            rows.append(_place(sentence))
            rows += [cells(side, sentence[side]) for side in _SIDES]
        title = f"The sentences of {row.check.rpartition(' ')[0]} that suffered most"
        blocks += [Heading(3, title), Table(["", row.task], rows, text_columns=2)]
    return blocks


def to_junit(results: pd.DataFrame) -> bytes:
    counts = {"tests": str(len(results)), "failures": str(int((~results["holds"]).sum()))}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="damt-bench check", errors="0")
    for row in records(results):
        names = {"classname": visible(row.task), "name": visible(row.check)}
        case = ElementTree.SubElement(suite, "testcase", names)
        if not row.holds:
            facts = {
                "expected": row.expected,
                "found": _figure(row.found),
                "moved": _figure(row.moved, "+z"),
            }
            message = [*(f"{name} {it}" for name, it in facts.items() if it), row.remark]
            failure = ElementTree.SubElement(case, "failure")
            failure.set("message", visible(", ".join(filter(None, message))))
            failure.text = "\n".join(
                visible(line)
                for it in row.sentences
                for line in (_place(it), *(f"  {side}: {it[side]}" for side in _SIDES))
            )
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _place(sentence: Mapping[str, Any]) -> str:
    return f"line {sentence['line']}: {sentence['chrf2']:+.1f} chrF2"


def _figure(value: float, sign: str = "") -> str:
    """Neural metrics run from 0 to 1."""
    return number(value, f"{sign}.{4 if 0 < abs(value) < 1 else 2}f")


def _check_table(outcomes: pd.DataFrame) -> Table:
    rows: list[Sequence[Cell] | str] = []
    for task, found in outcomes.groupby("task", sort=False):
        rows.append(str(task))
        for row in records(found):
            result = (row.remark or "ok") if row.holds else f"OUT {row.remark}".strip()
            rows.append(
                cells(row.check, result, row.expected, _figure(row.found), _figure(row.moved, "+z"))
            )
    out = list(outcomes.loc[~outcomes["holds"], "check"])
    total = int(((outcomes["expected"] != "") | ~outcomes["holds"]).sum())
    note = (
        f"{len(out)} of {total} checks are out: {'; '.join(out)}."
        if out
        else f"All {total} checks hold."
    )
    return Table(["check", "result", "expected", "found", "moved"], rows, 2, [note])
