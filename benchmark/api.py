"""Runs a study from Python. The command line shares the planning."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from damt_bench.base.errors import InputError
from damt_bench.base.keys.code_version import is_ours
from damt_bench.base.locations import cache_folder, scratch_folder
from damt_bench.base.stored_names import PLUGIN_PREFIX
from damt_bench.datasets.suites.in_memory import Domains, write_suite
from damt_bench.datasets.text.languages import Pair
from damt_bench.execution.claims import claiming
from damt_bench.execution.executors.placement import Placement
from damt_bench.execution.step_store import StepStore
from damt_bench.methods.core import registry
from damt_bench.metrics import metric_registry
from damt_bench.planning.asked_study import asked_study
from damt_bench.planning.forecast import forecast
from damt_bench.planning.plan import Plan, make_plan
from damt_bench.planning.precision import precision_at
from damt_bench.planning.study import Study, flattened
from damt_bench.runner import carry_out, default_folder


def plan_study(
    study: Study, placement: Placement | None = None, source: str | Path | None = None
) -> Plan:
    """Plan a study. `source` is the file or the name that it was read from."""
    with claiming(cache_folder()):
        plan = make_plan(study, cache_folder(), precision_at(placement or Placement()))
    if source and Path(source).is_file():
        source = Path(source).resolve()
    classes: list[type] = [row.method for row in plan.rows]
    classes += [type(metric) for metrics in plan.metrics for metric in metrics]
    needs_script = any(map(_is_from_script, classes))
    return replace(plan, study_file=str(source) if source else None, needs_script=needs_script)


def _is_from_script(kind: type) -> bool:
    """Return whether a method or metric is in no plugin file and in no installed package."""
    if is_ours(kind.__module__) or kind.__module__.startswith(PLUGIN_PREFIX):
        return False
    groups = (registry.ENTRY_POINTS, metric_registry.ENTRY_POINTS)
    entries = [entry for group in groups for entry in metadata.entry_points(group=group)]
    packages = {entry.module.partition(".")[0] for entry in entries}
    return kind.__module__.partition(".")[0] not in packages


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
    primary: str | None = None,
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
        "primary": primary,
        "vary": vary,
        "sizes": sizes,
    }
    placement = Placement(executor, jobs, executor_options, device)
    store = StepStore(cache_folder())
    with scratch_folder() as scratch:
        if data is not None:
            named = [pairs] if isinstance(pairs, str) else list(pairs or ())
            if suite or not named:
                raise InputError('data needs its languages, as in pairs="de-en", and no suite.')
            given["suite"] = write_suite(data, Pair.parse(named[0].split(",")[0]), scratch)
        asked = asked_study(study, given, flattened(settings or {}), plugins)
        plan = plan_study(asked, placement, study)
    plan = replace(plan, needs_script=plan.needs_script or data is not None)
    if dry_run:
        return forecast(plan, store, placement).steps
    folder, _ = carry_out(plan, store, Path(out or default_folder(plan)), placement, overwrite)
    return folder.results()
