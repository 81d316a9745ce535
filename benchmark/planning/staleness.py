"""The rows of a run folder that must not stand beside those of today's code."""

import functools

from damt_bench.base.keys.code_version import is_current
from damt_bench.planning.plan import Plan
from damt_bench.results.record import UNADAPTED
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_files import TaskName
from damt_bench.results.run_folder import RunFolder


def stale_rows(folder: RunFolder, plan: Plan) -> tuple[list[ResultRow], set[str]]:
    """The rows, and the keys of those among them that the plan builds anew."""
    planned = {}
    for system in plan.systems:
        record = system.record
        task = TaskName(record.pair, record.out_domain, record.in_domain)
        planned[task, record.label, record.size] = system

    @functools.cache
    def has_changed(row: ResultRow) -> bool:
        if system := planned.get((row.task, row.label, row.size)):
            return plan.key_with_seed(system, row.seed) != row.key
        origin = folder.origin(row)
        return origin is None or any(is_current(*piece) is False for piece in origin.code.items())

    rows = [row for row in folder.rows() if not row.external]
    changed = {(row.task, row.label) for row in rows if has_changed(row)}

    def is_stale(row: ResultRow) -> bool:
        if (row.task, row.label, row.size) in planned:
            return has_changed(row)
        # What changed its baseline, or the model that all start from, may have changed it too.
        labels = (row.label, row.baseline, *UNADAPTED)
        return any((row.task, label) in changed for label in labels)

    stale = [row for row in rows if is_stale(row)]
    return stale, {
        row.key
        for row in stale
        if (row.task, row.label, row.size) in planned and row.seed in plan.study.seeds
    }
