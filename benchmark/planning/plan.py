"""A study as a graph of steps. Planning prepares the data, and trains nothing."""

import sys
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from damt_bench.base.corpus import Text
from damt_bench.base.errors import InputError
from damt_bench.base.options import Precision
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.suites.suite import NoExtraTextError, Suite, parse_task
from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import method_named
from damt_bench.methods.core.run_settings import Settings
from damt_bench.methods.core.step import Given, Step, ancestry
from damt_bench.methods.core.task import training_data
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.chat.endpoint import Endpoint
from damt_bench.methods.systems.external_system import ExternalSystem
from damt_bench.methods.systems.system import System
from damt_bench.metrics.metric import Metric
from damt_bench.metrics.metric_registry import checked_metrics, metric_named, metrics_for
from damt_bench.planning.curves import parse_size, subsets, words_in
from damt_bench.planning.presets import resolve_settings, with_preset_options
from damt_bench.planning.study import Study, Tree, Varied
from damt_bench.planning.variants import PlannedRow, Trial, rows_of
from damt_bench.results.manifest import held_out
from damt_bench.results.record import SEEN_DEV, UNKNOWN_DATA, Split, SystemRecord, on_split
from damt_bench.scoring.scoring_step import evaluation_set, score_outputs
from damt_bench.scoring.statistics_store import Statistics

_VARIED = {
    "out-parallel": {Resource.OUT_PARALLEL},
    "in-mono": {Resource.IN_MONO_SOURCE, Resource.IN_MONO_TARGET},
    "in-parallel": {Resource.IN_PARALLEL},
}


@dataclass(frozen=True)
class PlannedSystem:
    row: PlannedRow
    data: TaskData
    """The whole task, also on a curve."""
    record: SystemRecord
    """All of its row that is known before it runs."""
    system: Step[System]
    outputs: dict[Split, Step[Text]]
    scores: tuple[tuple[Split, Step[Statistics]], ...] = ()

    @property
    def targets(self) -> list[Step[Any]]:
        return [self.system, *self.outputs.values(), *(step for _, step in self.scores)]


@dataclass(frozen=True)
class Plan:
    study: Study
    settings: Settings
    rows: list[PlannedRow]
    suite: str
    tasks: list[TaskData]
    metrics: list[list[Metric]]
    """For each task."""
    systems: list[PlannedSystem]
    cache: Path

    def key_with_seed(self, planned: PlannedSystem, seed: int) -> str:
        """The key that a system's row would have, were this seed in the study."""
        study = with_preset_options(self.study)
        points = _plan_row(study, planned.row, planned.data, seed, self.cache)
        return next(it.record.key for it in points if it.record.size == planned.record.size)

    @property
    def targets(self) -> list[Step[Any]]:
        return [step for planned in self.systems for step in planned.targets]


def make_plan(asked: Study, cache: Path, precision: Precision) -> Plan:
    """`precision` is what `auto` stands for where the steps will run."""
    study = with_preset_options(asked)
    settings, rows = resolve_settings(study.preset, study.settings), rows_of(study, precision)
    if bool(study.vary) != bool(study.sizes):
        raise InputError("A curve needs both --vary and --sizes, as in --sizes 10%,50%,100%.")
    for size in study.sizes:
        parse_size(size)
    wanted = checked_metrics(study.metrics)
    suite, pool = open_suite(study.suite, cache), study.selection_pool
    names = list(dict.fromkeys(_task_names(study, suite)))
    extras = dict.fromkeys([study.extra_mono, *(row.extra_mono for row in rows)])
    for name in names:
        for extra in extras:
            suite.check(*name, extra_mono=extra, selection_pool=pool)

    tasks, metrics, systems = [], [], []
    for name in names:
        data = {}
        for extra in extras:
            try:
                data[extra] = suite.task(
                    *name, extra_mono=extra, selection_pool=pool, in_pairs=study.in_pairs
                )
            except NoExtraTextError as error:
                # A variant's want of it must not keep a study from other suites.
                if extra == study.extra_mono:
                    raise
                labels = ", ".join(row.label for row in rows if row.extra_mono == extra)
                print(f"Leaving out {labels} for {name[0]}. {error}", file=sys.stderr)
        tasks.append(data[study.extra_mono])
        test = tasks[-1].in_test
        judged = evaluation_set(
            test.references, test.pairs.source, name[0].target, tasks[-1].glossary
        )
        if judged.glossary and (lack := metric_named("terms").lack(judged)):
            print(f"{name[0]} {name[2]} gets no metric terms: it needs {lack}.", file=sys.stderr)
        metrics.append(metrics_for(judged, wanted, f"{name[0]} {name[1]}:{name[2]}"))
        for seed in dict.fromkeys(study.seeds):
            for row in (row for row in rows if row.extra_mono in data):
                built = _plan_row(study, row, data[row.extra_mono], seed, cache)
                systems += [_with_scores(planned, metrics[-1]) for planned in built]
    if study.vary and all(planned.record.size is None for planned in systems):
        raise InputError(f"None of these methods reads {study.vary[0]}, so there is no curve.")
    return Plan(asked, settings, rows, suite.name, tasks, metrics, systems, cache)


def _task_names(study: Study, suite: Suite) -> Iterator[tuple[Pair, str, str]]:
    for pair in [Pair.parse(pair) for pair in study.pairs] or suite.default_pairs():
        for domains in [parse_task(task) for task in study.domains] or suite.default_tasks(pair):
            yield pair, *domains


def _plan_row(
    study: Study, row: PlannedRow, data: TaskData, seed: int, cache: Path
) -> list[PlannedSystem]:
    """On a curve, a system is varied in the first of the varied resources that it reads."""
    whole = _plan_system(study, row, data, seed)
    vary = next((it for it in study.vary if whole.system.reads & _VARIED[it]), None)
    if vary is None:
        return [whole]
    points = []
    for size, subset in subsets(data, vary, study.sizes, cache / "subsets", seed).items():
        point = _plan_system(study, row, subset, seed) if size else _at_size_0(study, whole, vary)
        if point:
            record = replace(
                point.record, size=size, varied=vary, size_words=words_in(subset, vary)
            )
            points.append(replace(point, record=record, data=data))
    return points


def _at_size_0(study: Study, whole: PlannedSystem, vary: Varied) -> PlannedSystem | None:
    """With none of its data, a system that builds on the unadapted one is that one."""
    if vary == "out-parallel":
        raise InputError("No system can be built from 0 out-of-domain pairs. Leave that size out.")
    row, own = whole.row, whole.record
    plain = {"": Trial({}, row.settings, {})}
    bare = replace(row, method=method_named(row.method.unadapted), candidates=plain)
    point = _plan_system(study, bare, whole.data, own.seed)
    if not point.system.reads <= whole.system.reads:
        print(
            f"{row.label} has no size 0, as it would have nothing to learn from.", file=sys.stderr
        )
        return None
    return replace(point, record=replace(point.record, method=own.method, baseline=own.baseline))


def _with_scores(planned: PlannedSystem, metrics: list[Metric]) -> PlannedSystem:
    """A step for the light metrics of each split, and one for each other metric."""
    scores = []
    for split, outputs in planned.outputs.items():
        part, chosen = held_out(planned.data)[split], on_split(metrics, split)
        for group in [[it for it in chosen if it.light], *([it] for it in chosen if not it.light)]:
            inputs = (group, outputs, part.pairs.source, part.references, planned.data.glossary)
            label = f"{planned.row.label}: score {split}"
            label += "" if group[0].light else f" by {group[0].name}"
            scores.append((split, Step(score_outputs, inputs, label=label, gpu=group[0].gpu)))
    return replace(planned, scores=tuple(scores))


def _build(method: type[Method], workspace: Workspace, options: Tree) -> Step[System]:
    try:
        return workspace.system(method.name, **options)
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


def _best_trial(
    study: Study, row: PlannedRow, data: TaskData, workspace: Workspace
) -> Step[System]:
    # Points of a grid that build the same system are one trial.
    built: dict[str, tuple[str, Step[System]]] = {}
    for name, trial in row.candidates.items():
        own = Workspace(data, trial.settings, workspace.seed, study.options)
        system = _build(row.method, own, trial.options)
        workspace.methods_built |= own.methods_built
        built.setdefault(system.key, (name, system))
    if len(built) == 1:
        return system
    if not workspace.has_dev:
        raise InputError(f"The grid of {row.label} needs a dev set, and this task has none.")
    return workspace.choose(dict(built.values()))


def _plan_system(study: Study, row: PlannedRow, data: TaskData, seed: int) -> PlannedSystem:
    workspace = Workspace(data, row.settings, seed, study.options)
    system = _best_trial(study, row, data, workspace)
    outputs = {
        split: workspace.translate(system, Given(source), f"{row.label}: translate {split}")
        for split, part in held_out(data).items()
        if len(source := part.pairs.source)
    }
    neural = any(step.gpu for step in ancestry([system]))
    # A method may be handed a resource that has no lines.
    present = {
        it for given in training_data(data).values() if len(given.value) for it in given.reads
    }
    asked = [it for step in ancestry([system]) for it in step.inputs if isinstance(it, Endpoint)]
    served = f"endpoint:{asked[0].model}" if asked else ""
    outside = any(step.function == ExternalSystem.around for step in ancestry([system]))
    seen_dev = any(method.trains_on_dev for method in workspace.methods_built)
    record = SystemRecord(
        str(data.pair),
        data.out_domain,
        data.in_domain,
        row.method.name,
        row.label,
        seed,
        options=row.shown,
        backbone=(row.method.backbone or row.settings.backbone) if neural else served,
        start=(row.method.start or row.settings.start)
        if neural and not row.method.backbone
        else "",
        reads=[resource.value for resource in Resource if resource in system.reads & present]
        + [UNKNOWN_DATA] * outside,
        baseline=row.method.baseline,
        trials=system.trials,
        notes={SEEN_DEV: "on pairs that it trained on"} if seen_dev else {},
        key=outputs["test"].key,
        code={k: v for step in ancestry([outputs["test"]]) for k, v in step.code.items()},
    )
    return PlannedSystem(row, data, record, system, outputs)
