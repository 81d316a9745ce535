"""The steps that build one row's system for one task and seed, translate with it and score it."""

import traceback
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.task_data import TaskData
from damt_bench.methods.core.step import Given, Step, ancestry
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.systems.system import System
from damt_bench.methods.systems.wrappers.standard import DomainRuns
from damt_bench.metrics.metric import Metric
from damt_bench.planning.planned_row import PlannedRow
from damt_bench.planning.provenance import with_provenance
from damt_bench.planning.study import Tree
from damt_bench.results.manifest import held_out
from damt_bench.results.record import Split, SystemRecord, on_split
from damt_bench.results.run_files import TaskName
from damt_bench.scoring.scoring_step import score_outputs
from damt_bench.scoring.statistics_store import Statistics


@dataclass(frozen=True)
class PlannedSystem:
    """A row's system for one task and seed, with its translations of one domain's test set."""

    row: PlannedRow
    data: TaskData
    """The whole task, also on a curve, and with the test sets of all its domains."""
    record: SystemRecord
    """Everything in its line of the results that is known before it runs."""
    system: Step[System]
    outputs: dict[Split, Step[Text]]
    scores: tuple[tuple[Split, Step[Statistics]], ...] = ()

    @property
    def tested(self) -> TaskData:
        """The task with the test set that this record is scored on."""
        return self.data.scored_on(self.record.test_domain)

    @property
    def task(self) -> TaskName:
        record = self.record
        return TaskName(record.pair, record.out_domain, record.in_domain, record.test_domain)

    @property
    def place(self) -> tuple[TaskName, str, int | None]:
        """Its task, label and size, which together name a line of the table."""
        return self.task, self.record.label, self.record.size

    @property
    def targets(self) -> list[Step[Any]]:
        return [self.system, *self.outputs.values(), *(step for _, step in self.scores)]


def plan_system(row: PlannedRow, data: TaskData, seed: int) -> list[PlannedSystem]:
    """Plan a row's system, and return it once for each test set that it is scored on."""
    workspace = _workspace(row, data, seed)
    system = _best_trial(row, data, workspace)
    record = SystemRecord(
        str(data.pair),
        data.out_domain,
        data.in_domain,
        row.method.name,
        row.label,
        seed,
        role=row.method.role,
        options=row.shown,
        baseline=row.method.baseline,
        trials=system.trials,
    )
    record = with_provenance(record, row, system, data, workspace)
    knows_domains = any(method.knows_domains for method in workspace.methods_built)

    def translated(split: Split, pairs: Parallel, labels: DomainRuns) -> Step[Text]:
        label = f"{row.label}: translate {split}"
        if split == "dev":  # It is translated as it was for choosing, so the two share a step.
            return workspace.translate_sources(system, Given(pairs), label)
        if split == "test" and len(data.test_domains) > 1:
            label += f" of {pairs.parts[0][0]}"
        return workspace.translate(system, Given(pairs.source), label, labels)

    def planned(record: SystemRecord, outputs: dict[Split, Step[Text]]) -> PlannedSystem:
        steps = ancestry([outputs["test"]])
        code = {name: version for step in steps for name, version in step.code.items()}
        record = replace(record, key=outputs["test"].key, code=code)
        return PlannedSystem(row, data, record, system, outputs)

    systems = []
    for domain in data.test_domains:
        task, on_domain = data.scored_on(domain), replace(record, test_domain=domain)
        outputs = {
            split: translated(split, part.pairs, part.pairs.parts if knows_domains else ())
            for split, part in held_out(task).items()
            if len(part.pairs)
        }
        systems.append(planned(on_domain, outputs))
        if knows_domains and domain in data.members:
            test = task.in_test.pairs
            for probe, label in _other_labels(on_domain, data.members):
                output = translated("test", test, ((label, len(test)),))
                systems.append(planned(probe, {"test": output}))
    return systems


def _other_labels(
    record: SystemRecord, domains: tuple[str, ...]
) -> list[tuple[SystemRecord, str | None]]:
    """Return the records of a test with no label and with the next domain's, and those labels."""
    following = domains[(domains.index(record.test_domain) + 1) % len(domains)]
    probe = partial(replace, record, baseline=record.label)
    return [
        (probe(label=f"{record.label}, no label", domain_label="none"), None),
        (probe(label=f"{record.label}, wrong label", domain_label="wrong"), following),
    ]


def with_scores(planned: PlannedSystem, metrics: list[Metric]) -> PlannedSystem:
    """Add one step for the light metrics of each split, and one for each other metric."""
    scores, task = [], planned.tested
    for split, outputs in planned.outputs.items():
        part, chosen = held_out(task)[split], on_split(metrics, split)
        light = [metric for metric in chosen if metric.light]
        for group in [light, *([metric] for metric in chosen if not metric.light)]:
            inputs = (group, outputs, part.pairs.source, part.references, task.glossary)
            label = f"{planned.row.label}: score {split}"
            label += "" if group is light else f" by {group[0].name}"
            scores.append((split, Step(score_outputs, inputs, label=label, gpu=group[0].gpu)))
    return replace(planned, scores=tuple(scores))


def _workspace(row: PlannedRow, data: TaskData, seed: int, trial: Tree | None = None) -> Workspace:
    settings_for = partial(row.settings, trial)
    return Workspace(data, settings_for(), seed, row.run_options, row.attempt, settings_for)


def _best_trial(row: PlannedRow, data: TaskData, workspace: Workspace) -> Step[System]:
    """Return the best trial's system. The workspace learns which methods the trials built."""
    # Trials that build the same system count as one.
    by_key: dict[str, tuple[str, Step[System]]] = {}
    for name, trial in row.trials.items():
        own = _workspace(row, data, workspace.seed, trial)
        system = _build(row, own, trial)
        workspace.methods_built |= own.methods_built
        workspace.tasks_given += own.tasks_given
        by_key.setdefault(system.key, (name, system))
    if len(by_key) == 1:
        return system
    if not workspace.has_dev:
        raise InputError(f"The grid of {row.label} needs a dev set, and this task has none.")
    return workspace.choose(dict(by_key.values()))


def _build(row: PlannedRow, workspace: Workspace, trial: Tree) -> Step[System]:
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
