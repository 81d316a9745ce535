"""A task as a method sees it: the resources that it declared, and no test set."""

from collections.abc import Set
from typing import Any

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.methods.core.step import Given

_RESOURCES = {
    "out_parallel": Resource.OUT_PARALLEL,
    "out_mono_source": Resource.OUT_MONO,
    "out_mono_target": Resource.OUT_MONO,
    "in_mono_source": Resource.IN_MONO_SOURCE,
    "in_mono_target": Resource.IN_MONO_TARGET,
    "in_parallel": Resource.IN_PARALLEL,
    "in_parallel_all": Resource.IN_PARALLEL_ALL,
    "extra_mono_source": Resource.EXTRA_MONO,
    "extra_mono_target": Resource.EXTRA_MONO,
    "selection_pool": Resource.SELECTION_POOL,
    "glossary": Resource.GLOSSARY,
}


def training_data(data: TaskData) -> dict[str, Given[Any]]:
    """All of a task that training may ever see."""
    return {
        **{name: Given(getattr(data, name), resource) for name, resource in _RESOURCES.items()},
        "in_dev": Given(data.in_dev.pairs, Resource.IN_DEV),
        "out_dev": Given(data.out_dev.pairs, Resource.OUT_PARALLEL),
    }


class Task:
    """Each resource is a step. Asking for one that the method did not declare is an error."""

    out_parallel: Given[Parallel]
    out_dev: Given[Parallel]
    out_mono_source: Given[Text]
    out_mono_target: Given[Text]
    in_mono_source: Given[Text]
    in_mono_target: Given[Text]
    in_parallel: Given[Parallel]
    in_parallel_all: Given[Parallel]
    in_dev: Given[Parallel]
    extra_mono_source: Given[Text]
    extra_mono_target: Given[Text]
    selection_pool: Given[Parallel]
    glossary: Given[Parallel]

    def __init__(self, data: TaskData, reader: str, declared: Set[Resource]) -> None:
        self.pair, self.out_domain, self.in_domain = data.pair, data.out_domain, data.in_domain
        self._reader = reader
        for name, given in training_data(data).items():
            if given.reads <= declared:
                setattr(self, name, given)

    def __getattr__(self, name: str) -> Any:
        resource = {**_RESOURCES, "in_dev": Resource.IN_DEV, "out_dev": Resource.OUT_PARALLEL}
        if name not in resource:
            raise AttributeError(f"A task has no {name!r}.")
        raise InputError(
            f"{self._reader} asks for {name} without declaring it. "
            f"Add Resource.{resource[name].name} to its `reads`."
        )

    def require(self, resources: Set[Resource]) -> None:
        """Refuse a task that has no lines of one of these."""
        empty = {
            resource
            for given in vars(self).values()
            if isinstance(given, Given) and not len(given.value)
            for resource in given.reads & resources
            if given is not vars(self).get("out_dev")
        }
        if empty:
            raise InputError(
                f"{self._reader} needs {' and '.join(sorted(empty))}, which {self.pair} "
                f"{self.out_domain}:{self.in_domain} lacks. Add that data or choose another "
                "method: `damt-bench methods` lists what each one reads."
            )
