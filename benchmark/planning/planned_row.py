"""The rows that a study asks for, checked before any data is read."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.options import Options, Precision, checked
from damt_bench.methods.core.descriptions import described_methods, tuned_for
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import family_of, method_named
from damt_bench.methods.core.run_settings import Settings
from damt_bench.planning.presets import keys_of, resolve_settings, with_precision
from damt_bench.planning.search_space import MOST_TRIALS, Range
from damt_bench.planning.study import Grid, Study, Tree, Variant, flattened, nested
from damt_bench.results.record import DEFAULT_BASELINE

_FLOOR = "source"
_TUNABLE = [f"{part}.{key}" for part in ("adaptation", "decoding") for key in keys_of(part)]


@dataclass(frozen=True)
class PlannedRow:
    """One line of the table, for every task and seed. Its settings are resolved here alone.

    A trial is the values that a grid or a search gives to some options and settings.
    """

    study: Study
    variant: Variant
    precision: Precision
    attempt: str = ""
    """The name of the run, for an external system that states no version."""

    @property
    def label(self) -> str:
        return self.variant.label

    @property
    def method(self) -> type[Method]:
        return method_named(self.variant.method)

    @property
    def extra_mono(self) -> str | None:
        return self.variant.extra_mono or self.study.extra_mono

    def settings(self, trial: Tree | None = None, backbone: str | None = None) -> Settings:
        """Return the settings of a trial. `backbone` is that of a method that the row builds on."""
        layers = [self.study.settings, self.variant.settings]
        layers += [nested(key, value) for key, value in (trial or {}).items() if key in _TUNABLE]
        if backbone := backbone or self.method.backbone:
            layers.append({"backbone": backbone})
        return with_precision(resolve_settings(self.study.preset, *layers), self.precision)

    def options(self, trial: Tree | None = None) -> Tree:
        """Return the options that a trial gives to the row's method."""
        tried = {key: value for key, value in (trial or {}).items() if key not in _TUNABLE}
        return self.run_options[self.method.name] | self.variant.options | tried

    def checked_options(self, trial: Tree | None = None) -> Options:
        return checked(self.method.Options, self.options(trial), f"{self.method.name}.")

    @cached_property
    def run_options(self) -> dict[str, Tree]:
        """Each method's options in this run: those that were tuned, and then the study's."""
        preset, backbone = self.study.preset, self.settings().backbone
        return {
            name: tuned_for(method, preset, backbone) | self.study.options.get(name, {})
            for name, method in described_methods().items()
        }

    @cached_property
    def trials(self) -> dict[str, Tree]:
        """Each trial, by a name for it. There is one unless the study has a grid or a search."""
        if search := self.study.search:
            trials = search.points(self.method.name, self._fixed)
            keys, where = [*search.settings, *search.methods.get(self.method.name, {})], "search"
        elif math.prod(map(len, self._grid.values())) > MOST_TRIALS:
            raise InputError(f"The grid of {self.label} has over {MOST_TRIALS} points. Thin it.")
        else:
            keys, where = list(self._grid), "grid"
            points = itertools.product(*self._grid.values())
            trials = [dict(zip(keys, point, strict=True)) for point in points]
        valid = [*self.method.Options.model_fields, *_TUNABLE]
        if unknown := [key for key in keys if key not in valid]:
            raise unknown_name(f"key in the {where} of {self.label}:", unknown[0], valid)
        return {
            ", ".join(f"{key}={value}" for key, value in trial.items()) or "the defaults": trial
            for trial in trials
        }

    @cached_property
    def shown(self) -> Tree:
        """The options and settings that set the row apart from its method's defaults."""
        options = self.checked_options()
        shown = options.model_dump(mode="json", exclude_defaults=True)
        # A variant's return to a default sets it apart from a plain row that has another value.
        shown |= options.model_dump(mode="json", include=set(self.variant.options)) | self._grid
        searched = self.study.search.methods if self.study.search else {}
        for key, space in searched.get(self.method.name, {}).items():
            shown[key] = space.model_dump() if isinstance(space, Range) else space
        plain = plain_row(self.study, self.method.name, self.precision).settings()
        shared, own = flattened(plain.model_dump()), flattened(self.settings().model_dump())
        shown |= {key: value for key, value in own.items() if value != shared[key]}
        if self.variant.extra_mono:
            shown["extra_mono"] = self.variant.extra_mono
        return shown

    def check_values(self) -> None:
        """Refuse an unknown key or a bad value in any of its trials."""
        _refuse_both(self.label, self._fixed, self.variant.grid)
        for trial in self.trials.values():
            self.checked_options(trial)
            self.settings(trial)

    def check_backbone(self) -> None:
        """Refuse a setting that the run's backbone would ignore."""
        backbone = self.settings().backbone
        given = flattened(self.study.settings) | flattened(self.variant.settings)
        if not self.method.backbone and (unused := family_of(backbone).unused(given)):
            raise InputError(
                f"{' and '.join(unused)} would have no effect on {backbone}. "
                "Leave that out, or choose another backbone."
            )

    @property
    def _fixed(self) -> set[str]:
        return {*self.variant.options, *flattened(self.variant.settings)}

    @property
    def _grid(self) -> Grid:
        of_method = self.study.grid.get(self.method.name, {})
        inherited = {key: values for key, values in of_method.items() if key not in self._fixed}
        return inherited | self.variant.grid


def plain_row(study: Study, method: str, precision: Precision) -> PlannedRow:
    return PlannedRow(study, Variant(label=method, method=method), precision)


def rows_of(study: Study, precision: Precision) -> list[PlannedRow]:
    """Return the floor, the baselines, the study's methods and its variants, in that order."""
    if not (study.methods or study.variants):
        raise InputError(
            "Name the methods to compare, as in --methods ibt,back, or give a study. "
            "`damt-bench methods` lists them."
        )
    if study.search and (study.grid or any(variant.grid for variant in study.variants)):
        raise InputError("A study has either grids or a search. Give the lists to the search.")
    for name in (*study.options, *study.grid, *(study.search.methods if study.search else ())):
        _refuse_both(name, study.options.get(name, {}), study.grid.get(name, {}))
        plain_row(study, name, precision).check_values()
    rows = [plain_row(study, name, precision) for name in _plain_methods(study)]
    rows += [PlannedRow(study, variant, precision) for variant in study.variants]
    labels = [row.label.casefold() for row in rows]
    for variant in study.variants:
        if labels.count(variant.label.casefold()) > 1:
            raise InputError(f"Two rows are labelled {variant.label!r}. Give each its own label.")
    for row in rows:
        row.check_backbone()
        row.check_values()
    return rows


def _plain_methods(study: Study) -> list[str]:
    names = [*study.methods, *(variant.method for variant in study.variants)]
    asked = [method_named(name) for name in names]
    # A run on one engine trains no model of another.
    engines = {method.unadapted for method in asked if method.role != "floor"}
    unadapted = engines.pop() if len(engines) == 1 else DEFAULT_BASELINE
    baselines = [
        unadapted if method.baseline == DEFAULT_BASELINE else method.baseline for method in asked
    ]
    methods = dict.fromkeys([_FLOOR, unadapted, *baselines, *study.methods])
    # A run of external systems alone may have no training data for an unadapted one.
    if all(method.external for method in asked):
        del methods[unadapted]
    return list(methods)


def _refuse_both(label: str, fixed: Iterable[str], grid: Grid) -> None:
    if both := sorted(grid.keys() & fixed):
        raise InputError(f"{label} has both a value and a grid for {both[0]}. Remove one.")
