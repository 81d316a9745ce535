"""A study as a graph of steps. Planning prepares the data, and trains nothing."""

import sys
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from damt_bench.base.errors import InputError
from damt_bench.base.options import Precision
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.suites.suite import NoExtraTextError, Suite, parse_task
from damt_bench.datasets.task_data import TaskData
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.core.run_settings import Settings
from damt_bench.methods.core.step import Step
from damt_bench.metrics.metric import Metric, evaluation_set
from damt_bench.metrics.metric_registry import FIRST, checked_metrics, metric_named, metrics_for
from damt_bench.planning.curves import plan_sizes
from damt_bench.planning.planned_row import PlannedRow, rows_of
from damt_bench.planning.planned_system import PlannedSystem, with_scores
from damt_bench.planning.presets import default_backbone, resolve_settings
from damt_bench.planning.study import Study
from damt_bench.planning.subsets import parse_size
from damt_bench.results.run_files import TaskName

_Task = tuple[Pair, str, str]
"""A language pair, an out domain and an in domain."""


@dataclass(frozen=True)
class Plan:
    study: Study
    settings: Settings
    """The settings that all rows share."""
    rows: list[PlannedRow]
    suite: Suite
    data: list[dict[str | None, TaskData]]
    """Each task's data, for each value that the rows have for `extra_mono`."""
    tasks: list[TaskData]
    """Each task, once for each domain that it is tested on."""
    metrics: list[list[Metric]]
    """The metrics of each of the `tasks`."""
    cache: Path
    systems: list[PlannedSystem] = field(default_factory=list)
    attempt: str = ""
    """The name under which an external system that states no version is asked."""
    study_file: str | None = None
    """The absolute path of the study's file, or the name of a shipped study."""
    needs_script: bool = False
    """Whether data or classes came from the calling program, so that no command can repeat it."""

    def with_attempt(self, attempt: str) -> "Plan":
        """Return the plan with its systems planned under this name."""
        rows = [replace(row, attempt=attempt) for row in self.rows]
        metrics = {
            TaskName(str(task.pair), task.out_domain, task.in_domain, task.test_domain): chosen
            for task, chosen in zip(self.tasks, self.metrics, strict=True)
        }
        systems = [
            with_scores(planned, metrics[planned.task])
            for data, seed, row in product(self.data, dict.fromkeys(self.study.seeds), rows)
            if row.extra_mono in data
            for planned in plan_sizes(row, data[row.extra_mono], seed, self.cache)
        ]
        return replace(self, rows=rows, systems=systems, attempt=attempt)

    def key_with_seed(self, planned: PlannedSystem, seed: int) -> str | None:
        """Return the key that a system's record would have with this seed, if it would exist."""
        others = plan_sizes(planned.row, planned.data, seed, self.cache)
        return {other.place: other.record.key for other in others}.get(planned.place)

    @property
    def targets(self) -> list[Step[Any]]:
        return [step for planned in self.systems for step in planned.targets]


def make_plan(study: Study, cache: Path, precision: Precision) -> Plan:
    """Check a study and plan it. `precision` is what `auto` means where the steps will run."""
    study = _with_primary_metric(study)
    suite = open_suite(study.suite, cache)
    backbone = default_backbone(study.preset, suite)
    if backbone != default_backbone(study.preset):
        study = study.model_copy(update={"settings": {"backbone": backbone, **study.settings}})
    settings, rows = resolve_settings(study.preset, study.settings), rows_of(study, precision)
    if bool(study.vary) != bool(study.sizes):
        raise InputError("A curve needs both --vary and --sizes, as in --sizes 10%,50%,100%.")
    for size in study.sizes:
        parse_size(size)
    wanted = checked_metrics(study.metrics)
    names = list(dict.fromkeys(_task_names(study, suite)))
    for name in names:
        for extra in _extra_texts(study, rows):
            suite.check(
                *name,
                extra_mono=extra,
                selection_pool=study.selection_pool,
                test_domains=study.test_domains,
            )
    data = [_data_by_extra_text(study, rows, suite, name) for name in names]
    whole = [by_extra[study.extra_mono] for by_extra in data]
    tasks = [task.scored_on(domain) for task in whole for domain in task.test_domains]
    metrics = [_metrics_of(task, wanted) for task in tasks]
    plan = Plan(study, settings, rows, suite, data, tasks, metrics, cache)
    plan = plan.with_attempt(uuid.uuid4().hex)
    if study.vary and all(planned.record.size is None for planned in plan.systems):
        raise InputError(f"None of these methods reads {study.vary[0]}, so there is no curve.")
    return plan


def _with_primary_metric(study: Study) -> Study:
    """Return the study with the primary metric among its metrics, and under its plain name."""
    primary = metric_named(study.primary).name
    listed = [metric.name for metric in checked_metrics(study.metrics)]
    is_scored = primary in listed or primary in FIRST
    metrics = study.metrics if is_scored else [*study.metrics, study.primary]
    return study.model_copy(update={"primary": primary, "metrics": metrics})


def _task_names(study: Study, suite: Suite) -> Iterator[_Task]:
    for pair in [Pair.parse(pair) for pair in study.pairs] or suite.default_pairs():
        for domains in [parse_task(task) for task in study.domains] or suite.default_tasks(pair):
            yield pair, *domains


def _extra_texts(study: Study, rows: list[PlannedRow]) -> list[str | None]:
    return list(dict.fromkeys([study.extra_mono, *(row.extra_mono for row in rows)]))


def _data_by_extra_text(
    study: Study, rows: list[PlannedRow], suite: Suite, name: _Task
) -> dict[str | None, TaskData]:
    """Return a task's data for each value that the rows have for `extra_mono`."""
    data = {}
    for extra in _extra_texts(study, rows):
        try:
            data[extra] = suite.task(
                *name,
                extra_mono=extra,
                selection_pool=study.selection_pool,
                test_domains=study.test_domains,
                in_pairs=study.in_pairs,
            )
        except NoExtraTextError as error:
            # A study still runs on a suite that lacks the text for one of its variants.
            if extra == study.extra_mono:
                raise
            labels = ", ".join(row.label for row in rows if row.extra_mono == extra)
            print(f"Leaving out {labels} for {name[0]}. {error}", file=sys.stderr)
    return data


def _metrics_of(task: TaskData, wanted: list[Metric]) -> list[Metric]:
    test = task.in_test
    scored = evaluation_set(test.references, test.pairs.source, task.pair.target, task.glossary)
    if scored.glossary and (lack := metric_named("terms").lack(scored)):
        message = f"{task.pair} {task.test_domain} gets no metric terms: it needs {lack}."
        print(message, file=sys.stderr)
    if task.is_other_domain:  # It lacks what some metrics need, such as a glossary.
        wanted = [metric for metric in wanted if not metric.lack(scored)]
    return metrics_for(scored, wanted, f"{task.pair} {task.out_domain}:{task.in_domain}")
