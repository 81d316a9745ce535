"""Finds the rows of a run folder that must not stand beside those of today's code."""

import functools

from damt_bench.base.keys.code_version import is_current
from damt_bench.planning.plan import Plan
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_folder import RunFolder


def stale_rows(folder: RunFolder, plan: Plan) -> tuple[list[ResultRow], set[str]]:
    """Return the stale rows, and the keys of those among them that the plan builds anew."""
    planned = {system.place: system for system in plan.systems}
    keys = {(system.place, system.record.seed): system.record.key for system in plan.systems}

    @functools.cache
    def has_changed(row: ResultRow) -> bool:
        place = row.task, row.label, row.size
        if place in planned:
            key = keys.get((place, row.seed)) or plan.key_with_seed(planned[place], row.seed)
            return key != row.key
        origin = folder.origin(row)
        return origin is None or any(is_current(*piece) is False for piece in origin.code.items())

    rows = [row for row in folder.all_rows() if not row.external]
    changed = [row for row in rows if has_changed(row)]

    def is_stale(row: ResultRow) -> bool:
        if (row.task, row.label, row.size) in planned:
            return has_changed(row)
        # What changed its baseline, or the model that all start from, may have changed it too.
        return any(
            other.label in (row.label, row.baseline) or other.role == "unadapted"
            for other in changed
            if other.task.training == row.task.training
        )

    stale = [row for row in rows if is_stale(row)]
    return stale, {
        row.key
        for row in stale
        if (row.task, row.label, row.size) in planned and row.seed in plan.study.seeds
    }
