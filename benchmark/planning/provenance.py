"""What a system is built from, read off its steps: its data, its engine and its backbone."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.methods.core.step import Step, ancestry
from damt_bench.methods.core.task import training_data
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.chat.endpoint import Endpoint
from damt_bench.methods.engines.chat.prompter import Prompter
from damt_bench.methods.engines.neural.training.objectives import Objective
from damt_bench.methods.engines.phrase.phrase_settings import PhraseSettings
from damt_bench.methods.systems.system import System
from damt_bench.planning.planned_row import PlannedRow
from damt_bench.results.record import UNKNOWN_DATA, SystemRecord

_ENGINE_SETTINGS = {"phrase": PhraseSettings, "prompting": Prompter}
"""The groups of settings that only some systems read, and the input that shows it."""


def with_provenance(
    record: SystemRecord,
    row: PlannedRow,
    system: Step[System],
    data: TaskData,
    workspace: Workspace,
) -> SystemRecord:
    """Fill in what the system read, what it learned from, and what it runs on."""
    steps, settings = ancestry([system]), row.settings()
    inputs = [value for step in steps for value in values_in(step.inputs)]
    # A method may be given a resource that has no lines.
    filled = [given for given in training_data(data).values() if len(given.value)]
    read = system.reads & {resource for given in filled for resource in given.reads}
    reads = [resource.value for resource in Resource if resource in read]
    is_external = any(method.external for method in workspace.methods_built)
    learned = _in_domain_pairs(system, inputs, data, workspace)
    if any(step.gpu for step in steps):
        backbone = settings.backbone
        start = "" if row.method.backbone else row.method.start or settings.start
    else:
        models = [value.model for value in inputs if isinstance(value, Endpoint)]
        backbone, start = f"endpoint:{models[0]}" if models else "", ""
    return dataclasses.replace(
        record,
        backbone=backbone,
        start=start,
        reads=[*reads, UNKNOWN_DATA] if is_external else reads,
        in_pairs_from=[resource.value for resource in learned],
        in_pairs=None if is_external else sum(learned.values()),
        engine_settings=[
            group
            for group, kind in _ENGINE_SETTINGS.items()
            if any(isinstance(value, kind) for value in inputs)
        ],
    )


def _in_domain_pairs(
    system: Step[System], inputs: list[Any], data: TaskData, workspace: Workspace
) -> dict[Resource, int]:
    """Count the real in-domain pairs that a system learned from, by resource.

    A method that takes pairs from its task is assumed to learn from them, whatever it does with
    them. Only choosing through the workspace's criterion does not count.
    """
    used = system.reads - {Resource.IN_DEV}
    for task in workspace.tasks_given:
        used |= task.taken - {Resource.SELECTION_POOL}  # Some only check that it has lines.
    trained_on = [
        value
        for objective in inputs
        if isinstance(objective, Objective)
        for value in values_in(objective)
    ]
    if any(method.trains_on_dev for method in workspace.methods_built) or any(
        isinstance(value, Step) and value.reads == {Resource.IN_DEV} for value in trained_on
    ):
        used |= {Resource.IN_DEV}
    hidden = sum(count for domain, count in data.selection_pool.parts if domain in data.in_domains)
    counts = {
        Resource.IN_PARALLEL: 0 if Resource.IN_PARALLEL_ALL in used else len(data.in_parallel),
        Resource.IN_PARALLEL_ALL: len(data.in_parallel_all),
        Resource.IN_DEV: len(data.in_dev.pairs),
        Resource.SELECTION_POOL: hidden,
    }
    return {resource: count for resource, count in counts.items() if count and resource in used}


def values_in(value: Any) -> Iterator[Any]:
    """Yield a step's inputs, and everything inside their lists, mappings and dataclasses."""
    yield value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from values_in(item)
