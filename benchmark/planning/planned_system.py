"""The steps that build one row's system for one task and seed, translate with it and score it."""

import traceback
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from damt_bench.base.corpus import Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.task_data import TaskData
from damt_bench.methods.core.step import Given, Step, ancestry
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.systems.system import System
from damt_bench.metrics.metric import Metric
from damt_bench.planning.provenance import with_provenance
from damt_bench.planning.rows import Row
from damt_bench.planning.study import Tree
from damt_bench.results.manifest import held_out
from damt_bench.results.record import Split, SystemRecord, on_split
from damt_bench.scoring.scoring_step import score_outputs
from damt_bench.scoring.statistics_store import Statistics


@dataclass(frozen=True)
class PlannedSystem:
    row: Row
    data: TaskData
    """The whole task, also on a curve."""
    record: SystemRecord
    """Everything in its line of the results that is known before it runs."""
    system: Step[System]
    outputs: dict[Split, Step[Text]]
    scores: tuple[tuple[Split, Step[Statistics]], ...] = ()

    @property
    def targets(self) -> list[Step[Any]]:
        return [self.system, *self.outputs.values(), *(step for _, step in self.scores)]


def plan_system(row: Row, data: TaskData, seed: int) -> PlannedSystem:
    """Plan a row's system and its translations of the held-out sets."""
    workspace = _workspace(row, data, seed)
    system, trial_workspaces = _best_trial(row, data, workspace)
    outputs = {
        split: workspace.translate(system, Given(source), f"{row.label}: translate {split}")
        for split, part in held_out(data).items()
        if len(source := part.pairs.source)
    }
    tested = ancestry([outputs["test"]])
    record = SystemRecord(
        str(data.pair),
        data.out_domain,
        data.in_domain,
        row.method.name,
        row.label,
        seed,
        options=row.shown,
        baseline=row.method.baseline,
        trials=system.trials,
        key=outputs["test"].key,
        code={name: version for step in tested for name, version in step.code.items()},
    )
    record = with_provenance(record, row, system, data, trial_workspaces)
    return PlannedSystem(row, data, record, system, outputs)


def with_scores(planned: PlannedSystem, metrics: list[Metric]) -> PlannedSystem:
    """Add one step for the light metrics of each split, and one for each other metric."""
    scores = []
    for split, outputs in planned.outputs.items():
        part, chosen = held_out(planned.data)[split], on_split(metrics, split)
        light = [metric for metric in chosen if metric.light]
        for group in [light, *([metric] for metric in chosen if not metric.light)]:
            inputs = (group, outputs, part.pairs.source, part.references, planned.data.glossary)
            label = f"{planned.row.label}: score {split}"
            label += "" if group is light else f" by {group[0].name}"
            scores.append((split, Step(score_outputs, inputs, label=label, gpu=group[0].gpu)))
    return replace(planned, scores=tuple(scores))


def _workspace(row: Row, data: TaskData, seed: int, trial: Tree | None = None) -> Workspace:
    settings_for = partial(row.settings, trial)
    return Workspace(data, settings_for(), seed, row.run_options, settings_for=settings_for)


def _best_trial(
    row: Row, data: TaskData, workspace: Workspace
) -> tuple[Step[System], list[Workspace]]:
    """Return the step that gives the best trial's system, and each trial's workspace."""
    # Trials that build the same system count as one.
    by_key: dict[str, tuple[str, Step[System]]] = {}
    workspaces = []
    for name, trial in row.trials.items():
        workspaces.append(_workspace(row, data, workspace.seed, trial))
        system = _build(row, workspaces[-1], trial)
        by_key.setdefault(system.key, (name, system))
    if len(by_key) == 1:
        return system, workspaces
    if not workspace.has_dev:
        raise InputError(f"The grid of {row.label} needs a dev set, and this task has none.")
    return workspace.choose(dict(by_key.values())), workspaces


def _build(row: Row, workspace: Workspace, trial: Tree) -> Step[System]:
    """Call the method's `build`. If a plugin's fails, name the line in place of a traceback."""
    method = row.method
    try:
        return workspace.system(method.name, **row.options(trial))
    except InputError:
        raise
    except Exception as error:
        if method.__module__.startswith("damt_bench."):
            raise
        places = [
            f"{frame.f_code.co_filename}, line {line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if frame.f_globals.get("__name__") == method.__module__
        ]
        place = places[-1] if places else method.__module__
        raise InputError(
            f"The `build` of {method.name} failed in {place}: {type(error).__name__}: {error}"
        ) from error
