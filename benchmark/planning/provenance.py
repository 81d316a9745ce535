"""What a system is built from, read off its steps: its data, its engine and its backbone."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.methods.core.step import Step, ancestry
from damt_bench.methods.core.task import training_data
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.chat.endpoint import Endpoint
from damt_bench.methods.systems.system import System
from damt_bench.planning.rows import Row
from damt_bench.results.record import SEEN_DEV, UNKNOWN_DATA, SystemRecord


def with_provenance(
    record: SystemRecord,
    row: Row,
    system: Step[System],
    data: TaskData,
    workspaces: Sequence[Workspace],
) -> SystemRecord:
    """Fill in what the system read and runs on. `workspaces` are those that built its trials."""
    steps, settings = ancestry([system]), row.settings()
    inputs = [value for step in steps for value in values_in(step.inputs)]
    methods = {method for workspace in workspaces for method in workspace.methods_built}
    # A method may be given a resource that has no lines.
    filled = [given for given in training_data(data).values() if len(given.value)]
    read = system.reads & {resource for given in filled for resource in given.reads}
    reads = [resource.value for resource in Resource if resource in read]
    if any(method.external for method in methods):
        reads.append(UNKNOWN_DATA)
    if any(step.gpu for step in steps):
        backbone = settings.backbone
        start = "" if row.method.backbone else row.method.start or settings.start
    else:
        models = [value.model for value in inputs if isinstance(value, Endpoint)]
        backbone, start = f"endpoint:{models[0]}" if models else "", ""
    seen_dev = any(method.trains_on_dev for method in methods)
    return dataclasses.replace(
        record,
        backbone=backbone,
        start=start,
        reads=reads,
        notes={SEEN_DEV: "on pairs that it trained on"} if seen_dev else {},
    )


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
