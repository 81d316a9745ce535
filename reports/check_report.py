"""What `check` found, for people and for a CI system."""

from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from damt_bench.reports.document import Block, Cell, Heading, Table, cells, records, visible
from damt_bench.reports.numbers import number

_SIDES = ("source", "reference", "before", "after")


def change_remark(answer: str, p: float, margin: float, greatest_loss: float, fails: bool) -> str:
    """Return why a change of score passes or fails. `answer` is that of its paired test."""
    if answer in ("better", "worse"):
        return f"{answer} (p = {p:.3f})"
    if answer == "equal":
        return f"equal within {margin:g}"
    if fails:
        return f"a loss beyond the margin of {margin:g} (p = {p:.3f})"
    return f"undecided: the loss may be up to {_figure(max(0, greatest_loss))}"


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
            message = [*(f"{name} {fact}" for name, fact in facts.items() if fact), row.remark]
            failure = ElementTree.SubElement(case, "failure")
            failure.set("message", visible(", ".join(filter(None, message))))
            lines = []
            for sentence in row.sentences:
                lines += [_place(sentence), *(f"  {side}: {sentence[side]}" for side in _SIDES)]
            failure.text = "\n".join(map(visible, lines))
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _place(sentence: Mapping[str, Any]) -> str:
    return f"line {sentence['line']}: {sentence['chrf2']:+.1f} chrF2"


def _figure(value: float, sign: str = "") -> str:
    # Neural metrics run from 0 to 1.
    return number(value, f"{sign}.{4 if 0 < abs(value) < 1 else 2}f")


def _check_table(outcomes: pd.DataFrame) -> Table:
    rows: list[Sequence[Cell] | str] = []
    for task, found in outcomes.groupby("task", sort=False):
        rows.append(str(task))
        for row in records(found):
            result, figures = "ok" if row.holds else "failed", _figure(row.found)
            moved = _figure(row.moved, "+z")
            rows.append(cells(row.check, result, row.remark, row.expected, figures, moved))
    failed = list(outcomes.loc[~outcomes["holds"], "check"])
    total = int(((outcomes["expected"] != "") | ~outcomes["holds"]).sum())
    note = f"All {total} checks hold."
    if failed:
        note = f"{len(failed)} of {total} checks failed: {'; '.join(failed)}."
    return Table(["check", "result", "why", "expected", "found", "moved"], rows, 3, [note])
