"""What earlier formats of a run folder left unsaid, worked out from what they do hold.

The names of methods and notes below are those that formats 1 and 2 stored. They never change.
"""

from collections.abc import Mapping
from typing import Any

from damt_bench.results.manifest import TaskEntry
from damt_bench.results.result_rows import ResultRow

_ROLES = {"source": "floor", "unadapted": "unadapted", "pb-out": "unadapted"}
_ENGINE_SETTINGS = {"pb-": "phrase", "prompt": "prompting"}


def row_in_format_3(row: ResultRow, task: TaskEntry | None, notes: Mapping[str, Any]) -> ResultRow:
    """Return a row of format 1 or 2 with the columns that format 3 added."""
    with_pairs = {"in-parallel", "in-parallel-all"}
    if task and "hidden in the selection pool" in task.split:
        with_pairs.add("selection-pool")
    if row.method == "dev-finetune" or "dev score" in notes:
        with_pairs.add("in-dev")
    engines = [group for mark, group in _ENGINE_SETTINGS.items() if mark in row.method]
    added = {
        "in_pairs_from": " ".join(name for name in row.reads.split() if name in with_pairs),
        "role": _ROLES.get(row.method, ""),
        "engine_settings": " ".join(engines),
    }
    return row.model_copy(update=added)
