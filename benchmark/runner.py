"""Carries out a plan, and puts each system into the run folder as it finishes."""

import hashlib
import json
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from damt_bench.analysis.publishing import write_reports
from damt_bench.base.cost import total_cost
from damt_bench.base.deferred import Failed
from damt_bench.base.errors import InputError
from damt_bench.base.files import is_full_disk
from damt_bench.datasets.suites.opening import BUILT_IN
from damt_bench.execution.attempts import attempting, unfinished_attempt
from damt_bench.execution.claims import Claim, claiming
from damt_bench.execution.executors.placement import Placement
from damt_bench.execution.job import DAMAGED
from damt_bench.execution.locks import holding
from damt_bench.execution.progress import Display
from damt_bench.execution.scheduler import Scheduler
from damt_bench.execution.step_list import ListedStep, StepList
from damt_bench.execution.step_store import StepStore
from damt_bench.execution.stopping import interruptible
from damt_bench.execution.timings import Timings
from damt_bench.methods.core.step import Given, ancestry
from damt_bench.planning.forecast import systems_using
from damt_bench.planning.plan import Plan
from damt_bench.planning.planned_system import PlannedSystem
from damt_bench.planning.presets import default_backbone, resolve_settings
from damt_bench.planning.staleness import stale_rows
from damt_bench.results.record import UNKNOWN_DATA, Split, SystemRecord
from damt_bench.results.run_writer import RunWriter
from damt_bench.scoring.diagnostics import collapse_reason
from damt_bench.scoring.statistics_store import Statistics


def default_folder(plan: Plan) -> Path:
    """Return the run folder for a plan. Runs with the same settings and options share one."""
    study = plan.study
    parts = [Path(plan.suite.name).name, study.preset, *study.vary]
    changes: list[object] = [study.options, study.grid, study.extra_mono, study.selection_pool]
    changes += filter(None, (study.in_pairs, study.search, study.test_domains))
    plain = resolve_settings(study.preset, {"backbone": default_backbone(study.preset, plan.suite)})
    if any(changes) or plan.settings != plain:
        described = json.dumps([plan.settings.model_dump(), changes], sort_keys=True, default=str)
        parts.append(hashlib.sha256(described.encode()).hexdigest()[:6])
    return Path("runs") / "-".join(parts)


def carry_out(
    plan: Plan, store: StepStore, out: Path, placement: Placement, overwrite: bool = False
) -> tuple[RunWriter, list[SystemRecord]]:
    """Run a plan. Return the run folder, and the records of the systems that failed."""
    if _has_external(plan) and not overwrite and (unfinished := unfinished_attempt(out)):
        plan = plan.with_attempt(unfinished)
        print(
            f"Resuming the unfinished run in {out}, with the answers that its external systems "
            "gave then. --overwrite asks them anew.",
            file=sys.stderr,
        )
    keys = [plan.attempt, *(step.key for step in ancestry(plan.targets))]
    placement.check(plan.targets)
    try:
        with interruptible(), claiming(store.cache):
            folder = _start_folder(plan, out, overwrite)
            # A refused command must not replace the folder's last claim, so this comes second.
            with claiming(store.cache, keys, out.resolve()) as claim:
                failed = _attempt(folder, plan, store, placement, claim)
                claim.finished = not failed
            folder.complete_scores()
            write_reports(folder)
    except OSError as error:
        if not is_full_disk(error):
            raise
        raise InputError(
            f"The disk that holds {out} or {store.cache} is full. Free some space "
            "(`damt-bench cache prune`), and run the same command again."
        ) from None
    return folder, failed


def _has_external(plan: Plan) -> bool:
    return any(UNKNOWN_DATA in planned.record.reads for planned in plan.systems)


def _attempt(
    folder: RunWriter, plan: Plan, store: StepStore, placement: Placement, claim: Claim
) -> list[SystemRecord]:
    """Fill the folder. External systems' answers are kept until none of them has failed."""
    if not _has_external(plan):
        return _fill(folder, plan, store, placement, claim)
    with attempting(folder.path, plan.attempt, store.cache) as attempt:
        failed = _fill(folder, plan, store, placement, claim)
        attempt.finished = not any(UNKNOWN_DATA in record.reads for record in failed)
    return failed


def _fill(
    folder: RunWriter, plan: Plan, store: StepStore, placement: Placement, claim: Claim
) -> list[SystemRecord]:
    scheduler = Scheduler(plan.targets, store, cpu_only=placement.device == "cpu")
    steps = ancestry(plan.targets)
    print(placement.description(), file=sys.stderr)
    missing, timings = len(scheduler.missing), Timings(store.cache, placement.place)
    print(f"{missing} of {len(steps)} steps to run. Results go to {folder.path}.", file=sys.stderr)
    for step in steps:
        store.mark_used(step.key)
    _list_steps(plan, scheduler, claim).write(folder.path)

    waiting, failed = list(plan.systems), []
    with (
        closing(placement.open(scheduler.missing, claim)) as executor,
        Display(store, missing, len(plan.study.seeds) > 1, executor.delay) as display,
    ):
        for built in scheduler.run(executor, display):
            for step in built:
                if (stored := store.record(step.key)) and stored.timing:
                    timings.remember(step, stored.timing)
            # The plan's order keeps the tables from depending on what finished first.
            while waiting and scheduler.unfinished.isdisjoint(
                step.key for step in waiting[0].targets
            ):
                planned = waiting.pop(0)
                record = _finished_record(planned, store, scheduler.failures)
                _add(folder, record, store, planned)
                failed += [record] if record.status == "failed" else []
    _list_steps(plan, scheduler, claim).write(folder.path)
    return failed


def _list_steps(plan: Plan, scheduler: Scheduler, claim: Claim) -> StepList:
    users, problems = systems_using(plan), scheduler.failures
    steps = [
        ListedStep(
            key=step.key,
            label=step.label,
            seed=step.seed,
            task=str(users[step.key][0].task.training),
            parents=[parent.key for parent in step.parents if not isinstance(parent, Given)],
            done=step.key not in scheduler.unfinished and step.key not in problems,
            problem=scheduler.own_problems.get(step.key, ""),
        )
        for step in ancestry(plan.targets)
    ]
    return StepList(cache=claim.cache, claim=claim.name, steps=steps)


def _start_folder(plan: Plan, out: Path, overwrite: bool) -> RunWriter:
    study, resolved = plan.study, plan.settings.model_dump(mode="json")
    terms: dict[str, Any] = {
        "suite": plan.suite.name,
        "preset": study.preset,
        "backbone": plan.settings.backbone,
        "start": plan.settings.start,
        "pretraining": plan.settings.pretraining.objective
        + (", with in-domain text" if plan.settings.pretraining.in_domain else ""),
        "settings": resolved,
        **({"vary": ",".join(study.vary)} if study.vary else {}),
        **({"search": study.search.model_dump(exclude={"methods"})} if study.search else {}),
    }
    options = {
        row.label: [
            row.checked_options(trial).model_dump(mode="json") for trial in row.trials.values()
        ]
        for row in plan.rows
    }
    settings = {**resolved, **_command(plan), "options": options}
    folder = RunWriter.start(out, settings, terms, overwrite)
    for task, metrics in zip(plan.tasks, plan.metrics, strict=True):
        folder.add_task(task, metrics)
    for planned in plan.systems:
        folder.check_system(planned.record)
    stale, rebuilt = stale_rows(folder, plan)
    why = "they come from other code, library versions or batch sizes"
    if any(UNKNOWN_DATA in row.reads.split() for row in stale):
        why += ", or from an external system that is asked anew"
    folder.set_aside(stale, why, rebuilt)
    return folder


def _command(plan: Plan) -> dict[str, Any]:
    """Return what a report needs to print a command that repeats the run from any folder."""
    study, is_built_in = plan.study, plan.study.suite in BUILT_IN
    paths = {
        "suite": study.suite if is_built_in else str(Path(study.suite).expanduser().resolve()),
        "plugins": [plugin.resolve() for plugin in study.plugins],
    }
    return {
        "study": study.model_copy(update=paths).model_dump(mode="json"),
        "study_file": plan.study_file,
        "in_script": plan.needs_script,
        "built_in_suite": is_built_in,
    }


def _finished_record(
    planned: PlannedSystem, store: StepStore, problems: dict[str, Failed]
) -> SystemRecord:
    for step in planned.targets:
        if step.key in problems:
            return replace(planned.record, status="failed", problem=problems[step.key].problem)
        if not store.is_intact(step.key):
            return replace(planned.record, status="failed", problem=f"{step.label}: {DAMAGED}")
    built, tested = store.record(planned.system.key), store.record(planned.outputs["test"].key)
    assert built and tested
    outputs = {split: list(store.load(step.key)) for split, step in planned.outputs.items()}
    statistics: dict[Split, Statistics] = {split: {} for split in outputs}
    for split, scoring in planned.scores:
        statistics[split] |= store.load(scoring.key)
    test, collapse = planned.tested.in_test.pairs, None
    if planned.row.method.role != "floor":
        collapse = collapse_reason(list(test.source), outputs["test"], list(test.target))
    trials = planned.row.trials
    winner = trials.get(tested.notes.get("chosen trial", "")) if len(trials) > 1 else None
    caveat = {"caveat": list(tested.warnings)} if tested.warnings else {}
    return replace(
        planned.record,
        status="collapsed" if collapse else "ok",
        problem=collapse or "",
        training=total_cost(built.costs.values()),
        translating=tested.costs[planned.outputs["test"].key],
        stored_bytes=built.size,
        notes={**tested.notes, **caveat},
        trained_parameters=built.notes.get("trained parameters"),
        flags=tested.flags,
        chosen=winner or {},
        environments=tested.environments,
        outputs=outputs,
        statistics=statistics,
    )


def _add(folder: RunWriter, record: SystemRecord, store: StepStore, planned: PlannedSystem) -> None:
    key = planned.system.key
    has_own_model = not (record.domain_label or planned.tested.is_other_domain)
    if has_own_model and record.status != "failed" and (stored := store.record(key)):
        place = folder.system_path(
            record.pair, record.out_domain, record.in_domain, record.label, record.seed, record.size
        )
        with holding(folder.path / ".systems.lock", "another run into the same folder"):
            folder.ledger.copy_folder(store.value_folder(key), stored.files, place)
    folder.add_system(record)
