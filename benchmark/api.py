"""Running a study from Python, and the part of that which the command line shares."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from damt_bench.base.errors import InputError
from damt_bench.base.locations import cache_folder
from damt_bench.base.options import checked
from damt_bench.base.plugins import load_plugins
from damt_bench.datasets.suites.in_memory import Domains, write_suite
from damt_bench.datasets.text.languages import Pair
from damt_bench.execution.claims import claiming
from damt_bench.execution.executors.placement import Placement
from damt_bench.execution.step_store import StepStore
from damt_bench.planning.forecast import forecast
from damt_bench.planning.plan import Plan, make_plan
from damt_bench.planning.precision import precision_at
from damt_bench.planning.presets import with_assignments
from damt_bench.planning.study import Study, flattened, read_study
from damt_bench.runner import carry_out, default_folder

_LISTS = ("methods", "pairs", "domains", "seeds", "sizes", "metrics")


def plan_study(
    study: str | Path | None,
    given: Mapping[str, Any],
    assignments: Mapping[str, Any],
    plugins: Sequence[str | Path] | str | Path,
    placement: Placement | None = None,
) -> Plan:
    """`given` overrides the study's own values, except where it holds None."""
    values = (read_study(study) if study else Study()).model_dump()
    values["plugins"] += [plugins] if isinstance(plugins, str | Path) else plugins
    overrides = {key: value for key, value in given.items() if value is not None}
    if assignments or overrides.keys() - {"methods", "metrics"}:
        values["name"] = ""
    if "backbone" in overrides:
        assignments = {"backbone": overrides.pop("backbone"), **assignments}
    if "methods" in overrides:
        values["variants"] = []
    for key, value in overrides.items():
        if key in _LISTS and isinstance(value, str | int):
            value = [item.strip() for item in str(value).split(",") if item.strip()]
        values[key] = str(value) if isinstance(value, Path) else value
    checked_study = checked(Study, values)
    load_plugins(checked_study.plugins)
    assigned = with_assignments(checked_study, assignments)
    with claiming(cache_folder()):
        return make_plan(assigned, cache_folder(), precision_at(placement or Placement()))


def run(
    study: str | Path | None = None,
    *,
    methods: str | Sequence[str] | None = None,
    pairs: str | Sequence[str] | None = None,
    suite: str | Path | None = None,
    data: Domains | None = None,
    domains: str | Sequence[str] | None = None,
    preset: str | None = None,
    seeds: int | str | Sequence[int] | None = None,
    backbone: str | None = None,
    metrics: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    plugins: Sequence[str | Path] | str | Path = (),
    vary: str | Sequence[str] | None = None,
    sizes: str | Sequence[str | int] | None = None,
    executor: str = "local",
    executor_options: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    device: str = "auto",
    out: str | Path | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
) -> pd.DataFrame:
    """Do what `damt-bench run` does or, with `vary` and `sizes`, what `damt-bench curve` does.

    `settings` holds the keys of `--set`. `data` takes the place of a suite: it maps each domain
    to its splits, as lists, frames or data sets. Returns the run folder's results, in which a
    system that failed has the status `failed`; or, for a dry run, the steps.
    """
    given: dict[str, Any] = {
        "methods": methods,
        "pairs": pairs,
        "suite": suite,
        "domains": domains,
        "preset": preset,
        "seeds": seeds,
        "backbone": backbone,
        "metrics": metrics,
        "vary": vary,
        "sizes": sizes,
    }
    placement = Placement(executor, jobs, executor_options, device)
    store = StepStore(cache_folder())
    with tempfile.TemporaryDirectory(prefix=".given-", dir=cache_folder()) as scratch:
        if data is not None:
            named = [pairs] if isinstance(pairs, str) else list(pairs or ())
            if suite or not named:
                raise InputError('data needs its languages, as in pairs="de-en", and no suite.')
            given["suite"] = write_suite(data, Pair.parse(named[0].split(",")[0]), Path(scratch))
        plan = plan_study(study, given, flattened(settings or {}), plugins, placement)
    if dry_run:
        return forecast(plan, store, placement).steps
    folder, _ = carry_out(plan, store, Path(out or default_folder(plan)), placement, overwrite)
    return folder.results()
