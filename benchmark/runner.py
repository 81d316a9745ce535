"""Carrying out a plan, and putting each system into the run folder as it finishes."""

import hashlib
import json
import shutil
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from damt_bench.environment import describe_environment
from damt_bench.execution.choosing import Placement, open_executor
from damt_bench.execution.progress import Display
from damt_bench.execution.scheduler import Scheduler
from damt_bench.execution.store import StepStore
from damt_bench.methods.engines.storage import link_or_copy
from damt_bench.methods.step import ancestry
from damt_bench.plan import Plan, PlannedSystem
from damt_bench.presets import resolve_settings
from damt_bench.results.files import write_json
from damt_bench.results.folder import RunFolder
from damt_bench.results.publishing import write_reports
from damt_bench.results.record import SystemRecord
from damt_bench.statistics.diagnostics import collapse_reason


def default_folder(plan: Plan) -> Path:
    """Runs on the same terms gather in one folder, and others get their own."""
    study = plan.study
    parts = [Path(plan.suite).name, study.preset, *([study.vary] if study.vary else [])]
    changes = [study.options, study.grid, study.extra_mono, study.selection_pool]
    if any(changes) or plan.settings != resolve_settings(study.preset):
        described = json.dumps([plan.settings.model_dump(), changes], sort_keys=True, default=str)
        parts.append(hashlib.sha256(described.encode()).hexdigest()[:6])
    return Path("runs") / "-".join(parts)


def carry_out(
    plan: Plan, store: StepStore, out: Path, placement: Placement, overwrite: bool = False
) -> tuple[RunFolder, list[SystemRecord]]:
    """Returns the folder, and the systems of this plan that failed."""
    scheduler = Scheduler(plan.targets, store)
    folder = _start_folder(plan, store, out, overwrite)
    total, missing = len(ancestry(plan.targets)), len(scheduler.missing)
    print(f"{missing} of {total} steps to run. Results go to {out}.", file=sys.stderr)

    waiting, failed = list(plan.systems), []
    display = Display(store, missing, show_seeds=len(plan.study.seeds) > 1)
    with closing(open_executor(placement, scheduler.missing)) as executor, display:
        for _ in scheduler.run(executor, display):
            # In the plan's order, so that the tables do not depend on what finished first.
            while waiting and scheduler.unfinished.isdisjoint(s.key for s in waiting[0].targets):
                planned = waiting.pop(0)
                record = _finished_record(planned, store, scheduler.problems)
                _add(folder, record, store.value_folder(planned.system.key))
                failed += [record] if record.status == "failed" else []
    write_reports(folder)
    return folder, failed


def _start_folder(plan: Plan, store: StepStore, out: Path, overwrite: bool) -> RunFolder:
    study, resolved = plan.study, plan.settings.model_dump(mode="json")
    terms: dict[str, Any] = {
        "suite": plan.suite,
        "preset": study.preset,
        "backbone": plan.settings.backbone,
        "start": plan.settings.start,
        "pretraining": plan.settings.pretraining.objective
        + (", with in-domain text" if plan.settings.pretraining.in_domain else ""),
        "settings": resolved,
        **({"vary": study.vary} if study.vary else {}),
    }
    options = {
        row.label: [
            row.method.Options(**trial.options).model_dump(mode="json")
            for trial in row.candidates.values()
        ]
        for row in plan.rows
    }
    settings = {**resolved, "study": study.model_dump(mode="json"), "options": options}
    folder = RunFolder.start(out, settings, terms, describe_environment(), overwrite)
    for task in plan.tasks:
        folder.add_task(task)
    for planned in plan.systems:
        folder.check_system(planned.record)
    steps = [{"key": s.key, "label": s.label, "seed": s.seed} for s in ancestry(plan.targets)]
    write_json(out / "plan.json", {"format_version": 1, "cache": str(store.cache), "steps": steps})
    return folder


def _finished_record(
    planned: PlannedSystem, store: StepStore, problems: dict[str, str]
) -> SystemRecord:
    for step in planned.targets:
        if step.key in problems:
            return replace(planned.record, status="failed", problem=problems[step.key])
        store.mark_used(step.key)
    built, tested = store.record(planned.system.key), store.record(planned.outputs["test"].key)
    assert built and tested
    outputs = {split: list(store.load(step.key)) for split, step in planned.outputs.items()}
    test, collapse = planned.data.in_test.pairs, None
    if planned.record.reads:
        collapse = collapse_reason(list(test.source), outputs["test"], list(test.target))
    caveat = {"caveat": " ".join(tested.warnings)} if tested.warnings else {}
    return replace(
        planned.record,
        status="collapsed" if collapse else "ok",
        problem=collapse or "",
        updates=sum(cost.updates for cost in built.costs.values()),
        seconds=sum(cost.seconds for cost in built.costs.values()),
        notes=tested.notes | caveat,
        outputs=outputs,
    )


def _add(folder: RunFolder, record: SystemRecord, stored: Path) -> None:
    if record.status != "failed":
        place = folder.system_path(
            record.pair, record.out_domain, record.in_domain, record.label, record.seed, record.size
        )
        partial = place.with_name(f".{place.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(stored, partial, copy_function=link_or_copy)
        shutil.rmtree(place, ignore_errors=True)
        partial.rename(place)
    folder.add_system(record)
