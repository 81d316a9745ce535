"""A task as a method sees it: the resources that it declared, and no test set."""

from collections.abc import Set
from typing import Any

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.methods.core.step import Given

_RESOURCES = {
    "out_parallel": Resource.OUT_PARALLEL,
    "out_dev": Resource.OUT_PARALLEL,
    "out_mono_source": Resource.OUT_MONO,
    "out_mono_target": Resource.OUT_MONO,
    "pretraining_source": Resource.OUT_MONO,
    "pretraining_target": Resource.OUT_MONO,
    "in_mono_source": Resource.IN_MONO_SOURCE,
    "in_mono_target": Resource.IN_MONO_TARGET,
    "in_parallel": Resource.IN_PARALLEL,
    "in_parallel_all": Resource.IN_PARALLEL_ALL,
    "in_dev": Resource.IN_DEV,
    "extra_mono_source": Resource.EXTRA_MONO,
    "extra_mono_target": Resource.EXTRA_MONO,
    "selection_pool": Resource.SELECTION_POOL,
    "glossary": Resource.GLOSSARY,
}
_OTHER_SIDE = {"source": "target", "target": "source"}


def training_data(data: TaskData) -> dict[str, Given[Any]]:
    """Return everything of a task that training may see, by its name in `Task`."""
    source, target = data.pretraining_text or (data.out_mono_source, data.out_mono_target)
    values = vars(data) | {
        "in_dev": data.in_dev.pairs,
        "out_dev": data.out_dev.pairs,
        "pretraining_source": source,
        "pretraining_target": target,
    }
    return {name: Given(values[name], resource) for name, resource in _RESOURCES.items()}


class Task:
    """Holds each resource as a step. Asking for one that was not declared is an error.

    With several `in_domains`, the in-domain resources are pooled, and the `parts` of each set of
    pairs say which lines belong to which domain.
    """

    out_parallel: Given[Parallel]
    out_dev: Given[Parallel]
    out_mono_source: Given[Text]
    out_mono_target: Given[Text]
    pretraining_source: Given[Text]
    pretraining_target: Given[Text]
    in_mono_source: Given[Text]
    in_mono_target: Given[Text]
    in_parallel: Given[Parallel]
    in_parallel_all: Given[Parallel]
    in_dev: Given[Parallel]
    extra_mono_source: Given[Text]
    extra_mono_target: Given[Text]
    selection_pool: Given[Parallel]
    glossary: Given[Parallel]
    is_reversed = False
    """Whether the languages have changed places. A step's `reads` keep the real task's names."""

    def __init__(
        self, data: TaskData, reader: str, declared: Set[Resource], *, reverse: bool = False
    ) -> None:
        self.is_reversed |= reverse
        self.pair = data.pair.reversed() if self.is_reversed else data.pair
        self.out_domain, self.in_domain = data.out_domain, data.in_domain
        self.in_domains = data.in_domains
        self.taken: set[Resource] = set()
        """The resources that the method has asked for."""
        self._reader = reader
        given = _reversed(training_data(data)) if self.is_reversed else training_data(data)
        self._given = {name: step for name, step in given.items() if _RESOURCES[name] in declared}

    def __getattr__(self, name: str) -> Any:
        if name not in _RESOURCES:
            raise AttributeError(f"A task has no {name!r}.")
        if name not in self._given:
            raise InputError(
                f"{self._reader} asks for {name} without declaring it. "
                f"Add Resource.{_RESOURCES[name].name} to its `reads`."
            )
        self.taken |= self._given[name].reads
        return self._given[name]

    def require(self, resources: Set[Resource]) -> None:
        """Refuse a task that has no lines of one of these resources."""
        empty = {
            resource
            for name, given in self._given.items()
            if _RESOURCES[name] in resources and name != "out_dev" and not len(given.value)
            for resource in given.reads
        }
        if empty:
            raise InputError(
                f"{self._reader} needs {' and '.join(sorted(empty))}, which {self.pair} "
                f"{self.out_domain}:{self.in_domain} lacks. Add that data or choose another "
                "method: `damt-bench methods` lists what each one reads."
            )


def _reversed(resources: dict[str, Given[Any]]) -> dict[str, Given[Any]]:
    swapped = {}
    for name, given in resources.items():
        if isinstance(given.value, Parallel):
            swapped[name] = Given(given.value.reversed(), *given.reads)
        else:
            kind, _, side = name.rpartition("_")
            swapped[f"{kind}_{_OTHER_SIDE[side]}"] = given
    return swapped
