"""The rows that a study asks for, checked before any data is read."""

import itertools
from dataclasses import dataclass
from typing import Any

from damt_bench.datasets.errors import InputError
from damt_bench.methods.backbones.family import family_of
from damt_bench.methods.engines.settings import checked
from damt_bench.methods.method import Method
from damt_bench.methods.registry import method_named
from damt_bench.methods.settings import Settings
from damt_bench.presets import resolve_settings
from damt_bench.study import Study, Tree, Variant, flattened

MOST_TRIALS = 1000


@dataclass(frozen=True)
class RowSpec:
    """One line of the table, for every task and seed."""

    label: str
    method: type[Method]
    settings: Settings
    candidates: dict[str, Tree]
    """The options of each trial, by a name for it. There is one unless the study has a grid."""
    extra_mono: str | None
    shown: Tree
    """Whatever sets the row apart from the method as it comes, on the run's terms."""


def rows_of(study: Study) -> list[RowSpec]:
    if not (study.methods or study.variants):
        raise InputError(
            "Name the methods to compare, as in --methods ibt,back, or give a study. "
            "`damt-bench methods` lists them."
        )
    for name in (*study.options, *study.grid):
        checked(method_named(name).Options, study.options.get(name, {}), f"{name}.")
    asked = [*study.methods, *(variant.method for variant in study.variants)]
    baselines = [method_named(name).baseline for name in asked]
    names = dict.fromkeys(["source", "unadapted", *baselines, *study.methods])
    variants = [*(Variant(label=name, method=name) for name in names), *study.variants]
    labels = [variant.label.casefold() for variant in variants]
    for variant in study.variants:
        if labels.count(variant.label.casefold()) > 1:
            raise InputError(f"Two rows are labelled {variant.label!r}. Give each its own label.")
    return [_row(study, variant) for variant in variants]


def _row(study: Study, variant: Variant) -> RowSpec:
    method = method_named(variant.method)
    fixed = {"backbone": method.backbone} if method.backbone else {}
    settings = resolve_settings(study.preset, study.settings, variant.settings, fixed)
    given = flattened(study.settings) | flattened(variant.settings)
    if not fixed and (unused := family_of(settings.backbone).unused(given)):
        raise InputError(
            f"{' and '.join(unused)} would have no effect on {settings.backbone}. "
            "Leave that out, or choose another backbone."
        )
    options = {**study.options.get(method.name, {}), **variant.options}
    inherited = {
        k: v for k, v in study.grid.get(method.name, {}).items() if k not in variant.options
    }
    grid = {**inherited, **variant.grid}
    trials = list(itertools.islice(itertools.product(*grid.values()), MOST_TRIALS + 1))
    if len(trials) > MOST_TRIALS:
        raise InputError(f"The grid of {variant.label} has over {MOST_TRIALS} points. Thin it.")
    candidates = {}
    for values in trials:
        point = dict(zip(grid, values, strict=True))
        checked(method.Options, options | point, f"{method.name}.")
        candidates[", ".join(f"{key}={value}" for key, value in point.items())] = options | point

    resolved = checked(method.Options, options, f"{method.name}.")
    shared = flattened(resolve_settings(study.preset, study.settings, fixed).model_dump())
    own: dict[str, Any] = flattened(settings.model_dump())
    shown = resolved.model_dump(mode="json", exclude_defaults=True) | grid
    shown |= {key: value for key, value in own.items() if value != shared[key]}
    if variant.extra_mono:
        shown["extra_mono"] = variant.extra_mono
    extra_mono = variant.extra_mono or study.extra_mono
    return RowSpec(variant.label, method, settings, candidates, extra_mono, shown)
