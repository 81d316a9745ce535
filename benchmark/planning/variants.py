"""The rows that a study asks for, checked before any data is read."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.options import Precision, checked
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import family_of, method_named
from damt_bench.methods.core.run_settings import Settings
from damt_bench.planning.presets import resolve_settings, with_precision
from damt_bench.planning.search_space import MOST_TRIALS, Range
from damt_bench.planning.study import Grid, Study, Tree, Variant, flattened, nested
from damt_bench.results.record import DEFAULT_BASELINE, FLOOR

_TUNABLE = [
    f"{part}.{key}"
    for part in ("adaptation", "decoding")
    for key in type(getattr(Settings(), part)).model_fields
]


class Trial(NamedTuple):
    options: Tree
    settings: Settings
    point: Tree
    """The values that a grid or a search gave it."""


@dataclass(frozen=True)
class PlannedRow:
    """One line of the table, for every task and seed."""

    label: str
    method: type[Method]
    settings: Settings
    candidates: dict[str, Trial]
    """Each trial, by a name for it. There is one unless the study has a grid or a search."""
    extra_mono: str | None
    shown: Tree
    """Whatever sets the row apart from the method as it comes, on the run's terms."""


def rows_of(study: Study, precision: Precision) -> list[PlannedRow]:
    if not (study.methods or study.variants):
        raise InputError(
            "Name the methods to compare, as in --methods ibt,back, or give a study. "
            "`damt-bench methods` lists them."
        )
    for name in (*study.options, *study.grid):
        options, grid = study.options.get(name, {}), study.grid.get(name, {})
        _refuse_both(name, options, grid)
        _trials(study, Variant(label=name, method=name), options, grid)
    if study.search:
        if study.grid or any(variant.grid for variant in study.variants):
            raise InputError("A study has either grids or a search. Give the lists to the search.")
        for name in study.search.methods:
            _trials(study, Variant(label=name, method=name), {}, {})
    asked = [*map(method_named, (*study.methods, *(it.method for it in study.variants)))]
    # A run on one engine trains no model of another.
    engines = {method.unadapted for method in asked if method.name != FLOOR}
    unadapted = engines.pop() if len(engines) == 1 else DEFAULT_BASELINE
    baselines = [unadapted if it.baseline == DEFAULT_BASELINE else it.baseline for it in asked]
    names = dict.fromkeys([FLOOR, unadapted, *baselines, *study.methods])
    # Outside systems alone may have no training data to build it from.
    if all(method.external for method in asked):
        del names[unadapted]
    variants = [*(Variant(label=name, method=name) for name in names), *study.variants]
    labels = [variant.label.casefold() for variant in variants]
    for variant in study.variants:
        if labels.count(variant.label.casefold()) > 1:
            raise InputError(f"Two rows are labelled {variant.label!r}. Give each its own label.")
    return [_row(study, variant, precision) for variant in variants]


def _row(study: Study, variant: Variant, precision: Precision) -> PlannedRow:
    method = method_named(variant.method)
    own_backbone = {"backbone": method.backbone} if method.backbone else {}
    settings = resolve_settings(study.preset, study.settings, variant.settings, own_backbone)
    given = flattened(study.settings) | flattened(variant.settings)
    if not own_backbone and (unused := family_of(settings.backbone).unused(given)):
        raise InputError(
            f"{' and '.join(unused)} would have no effect on {settings.backbone}. "
            "Leave that out, or choose another backbone."
        )
    options = {**study.options.get(method.name, {}), **variant.options}
    fixed = {*variant.options, *flattened(variant.settings)}
    _refuse_both(variant.label, fixed, variant.grid)
    inherited = {k: v for k, v in study.grid.get(method.name, {}).items() if k not in fixed}
    grid = {**inherited, **variant.grid}
    candidates = {
        name: trial._replace(settings=with_precision(trial.settings, precision))
        for name, trial in _trials(study, variant, options, grid).items()
    }

    resolved = checked(method.Options, options, f"{method.name}.")
    shared = flattened(resolve_settings(study.preset, study.settings, own_backbone).model_dump())
    own: dict[str, Any] = flattened(settings.model_dump())
    shown = resolved.model_dump(mode="json", exclude_defaults=True)
    # A variant's return to a default sets it apart from a plain row that has another value.
    shown |= resolved.model_dump(mode="json", include=set(variant.options)) | grid
    if study.search and (space := study.search.methods.get(method.name)):
        shown |= {
            key: it.model_dump() if isinstance(it, Range) else it for key, it in space.items()
        }
    shown |= {key: value for key, value in own.items() if value != shared[key]}
    if variant.extra_mono:
        shown["extra_mono"] = variant.extra_mono
    extra_mono = variant.extra_mono or study.extra_mono
    settings = with_precision(settings, precision)
    return PlannedRow(variant.label, method, settings, candidates, extra_mono, shown)


def _refuse_both(label: str, fixed: Iterable[str], grid: Grid) -> None:
    if both := sorted(grid.keys() & fixed):
        raise InputError(f"{label} has both a value and a grid for {both[0]}. Remove one.")


def _trials(study: Study, variant: Variant, options: Tree, grid: Grid) -> dict[str, Trial]:
    method, kind = variant.method, method_named(variant.method).Options
    if study.search:
        points = study.search.points(method, {*variant.options, *flattened(variant.settings)})
        keys, where = [*study.search.settings, *study.search.methods.get(method, {})], "search"
    elif math.prod(map(len, grid.values())) > MOST_TRIALS:
        raise InputError(f"The grid of {variant.label} has over {MOST_TRIALS} points. Thin it.")
    else:
        points = [dict(zip(grid, it, strict=True)) for it in itertools.product(*grid.values())]
        keys, where = list(grid), "grid"
    valid = [*kind.model_fields, *_TUNABLE]
    if unknown := [key for key in keys if key not in valid]:
        raise unknown_name(f"key in the {where} of {variant.label}:", unknown[0], valid)
    trials = {}
    for point in points:
        name = ", ".join(f"{key}={value}" for key, value in point.items()) or "the defaults"
        tuned = [nested(key, value) for key, value in point.items() if key in _TUNABLE]
        own = options | {key: value for key, value in point.items() if key not in _TUNABLE}
        checked(kind, own, f"{method}.")
        settings = resolve_settings(study.preset, study.settings, variant.settings, *tuned)
        trials[name] = Trial(own, settings, point)
    return trials
