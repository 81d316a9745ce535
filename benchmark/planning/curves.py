"""Plans a row at each size of a curve."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.planning.planned_row import PlannedRow
from damt_bench.planning.planned_system import PlannedSystem, plan_system
from damt_bench.planning.study import Varied
from damt_bench.planning.subsets import subsets, without_text_of_pairs, words_in

_VARIED = {
    "out-parallel": {Resource.OUT_PARALLEL},
    "in-mono": {Resource.IN_MONO_SOURCE, Resource.IN_MONO_TARGET},
    "in-parallel": {Resource.IN_PARALLEL},
}


def plan_sizes(row: PlannedRow, data: TaskData, seed: int, cache: Path) -> list[PlannedSystem]:
    """Plan a row at each size of the first varied resource that it reads, or else once."""
    whole = plan_system(row, data, seed)
    vary = next((name for name in row.study.vary if whole[0].system.reads & _VARIED[name]), None)
    if vary is None:
        return whole
    points, folder = [], cache / "subsets"
    for size, subset in subsets(data, vary, row.study.sizes, folder, seed).items():
        sized = _at_size(row, subset, seed, vary, folder) if size else _at_size_0(whole[0], vary)
        for point in sized:
            words = words_in(subset, vary)
            record = replace(point.record, size=size, varied=vary, size_words=words)
            points.append(replace(point, row=row, record=record, data=data))
    return points


def _at_size(
    row: PlannedRow, subset: TaskData, seed: int, vary: Varied, folder: Path
) -> list[PlannedSystem]:
    """Plan one point. It gets text that only repeats its pairs if it cannot do without."""
    if vary == "in-parallel" and not row.settings().pretraining.in_domain:
        with suppress(InputError):
            return plan_system(row, without_text_of_pairs(subset, folder), seed)
    return plan_system(row, subset, seed)


def _at_size_0(whole: PlannedSystem, vary: Varied) -> list[PlannedSystem]:
    """Return the unadapted system under the row's name, if the row's system builds on it."""
    if vary == "out-parallel":
        raise InputError("No system can be built from 0 out-of-domain pairs. Leave that size out.")
    row, own = whole.row, whole.record
    others = (_VARIED["in-mono"] | _VARIED["in-parallel"]) - _VARIED[vary] - row.method.optional
    if row.method.role == "floor" or whole.system.reads & others:
        print(f"{row.label} has no size 0, as that is not the unadapted system.", file=sys.stderr)
        return []
    variant = {"method": row.method.unadapted, "options": {}, "grid": {}}
    untuned = replace(
        row,
        study=row.study.model_copy(update={"grid": {}, "search": None}),
        variant=row.variant.model_copy(update=variant),
    )
    points = plan_system(untuned, whole.data, own.seed)
    if not points[0].system.reads <= whole.system.reads:
        print(
            f"{row.label} has no size 0, as it would have nothing to learn from.", file=sys.stderr
        )
        return []
    naming = {name: getattr(own, name) for name in ("method", "role", "options", "baseline")}
    return [replace(point, record=replace(point.record, **naming)) for point in points]
