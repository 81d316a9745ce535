"""A task as a method sees it when it is built for the other direction."""

from collections.abc import Set

from damt_bench.base.corpus import Parallel
from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.methods.core.step import Given
from damt_bench.methods.core.task import Task, training_data

_MIRRORED = {
    Resource.IN_MONO_SOURCE: Resource.IN_MONO_TARGET,
    Resource.IN_MONO_TARGET: Resource.IN_MONO_SOURCE,
}


class ReversedTask(Task):
    """The languages change places. What a step `reads` keeps its name in the real task."""

    def __init__(self, data: TaskData, reader: str, declared: Set[Resource]) -> None:
        super().__init__(data, reader, frozenset())
        self.pair, allowed = data.pair.reversed(), _mirrored(declared)
        for name, given in training_data(data).items():
            (resource,) = given.reads
            if resource not in allowed:
                continue
            if isinstance(given.value, Parallel):
                setattr(self, name, Given(given.value.reversed(), resource))
            else:
                kind, _, side = name.rpartition("_")
                setattr(self, f"{kind}_{'target' if side == 'source' else 'source'}", given)

    def require(self, resources: Set[Resource]) -> None:
        super().require(_mirrored(resources))


def _mirrored(resources: Set[Resource]) -> set[Resource]:
    return {_MIRRORED.get(resource, resource) for resource in resources}
