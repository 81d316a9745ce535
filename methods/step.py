"""Lazy handles to work, keyed by everything that the result depends on."""

import copy
import dataclasses
import functools
import hashlib
import inspect
import json
import sys
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from damt_bench.datasets.corpus import Parallel, Text
from damt_bench.datasets.languages import Pair
from damt_bench.datasets.task import Resource
from damt_bench.methods.code_version import code_of
from damt_bench.methods.engines.deferred import Deferred
from damt_bench.methods.engines.storage import file_digest

Value_co = TypeVar("Value_co", covariant=True)


class Step(Deferred[Value_co]):
    """A value that `function(*inputs)` will give. Making a step does no work."""

    def __init__(
        self,
        function: Callable[..., Value_co],
        inputs: tuple[Any, ...],
        *,
        seed: int | None = None,
        label: str | None = None,
        gpu: bool = False,
    ) -> None:
        self.function, self.inputs, self.seed, self.gpu = function, inputs, seed, gpu
        self.parents: list[Step[Any]] = []
        self.modules: set[str] = set()
        """Where the code that it names is defined."""
        self.code: dict[str, str] = {}
        """The version of each module and library that its key covers, its ancestors' apart."""
        self.required: set[str] = set()
        """The keys of the parents that it cannot do without: all but those only `Attempted`."""
        described = [_describe([function, seed, inputs], self), sorted(self.code.items())]
        self.key = hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32]
        self.label = label or function.__name__.strip("_").replace("_", " ")
        self.reads: frozenset[Resource] = frozenset().union(*(p.reads for p in self.parents))
        self.trials: int = max((parent.trials for parent in self.parents), default=1)
        """How many candidates were tried on dev on the way here."""

    def __repr__(self) -> str:
        return f"<Step {self.label!r} {self.key[:8]}>"


class Given(Step[Value_co]):
    """Data that is already at hand: a leaf of the graph."""

    def __init__(self, value: Value_co, resource: Resource | None = None) -> None:
        super().__init__(copy.copy, (value,), label=resource or "data")
        self.value = value
        self.reads = frozenset([resource] if resource else [])


@dataclasses.dataclass(frozen=True)
class Failed:
    """What a step receives for an `Attempted` input that has no value."""

    problem: str


@dataclasses.dataclass(frozen=True)
class Attempted(Deferred[Value_co | Failed]):
    """An input that is the step's value or, if that step or an ancestor diverged, `Failed`.

    Any other failure may pass, and so still fails the step that has this input.
    """

    step: Step[Value_co]


def replace_steps(value: Any, replacement: Callable[[Deferred[Any]], Any]) -> Any:
    """A copy of nested inputs, with something else in the place of each step."""
    if isinstance(value, Deferred):
        return replacement(value)
    if isinstance(value, list | tuple):
        items = [replace_steps(item, replacement) for item in value]
        return getattr(type(value), "_make", type(value))(items)
    if isinstance(value, Mapping):
        return {key: replace_steps(item, replacement) for key, item in value.items()}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        changed = copy.copy(value)
        for field in dataclasses.fields(value):
            replaced = replace_steps(getattr(value, field.name), replacement)
            object.__setattr__(changed, field.name, replaced)
        return changed
    return value


def ancestry(steps: Iterable[Step[Any]]) -> list[Step[Any]]:
    """The steps and all that they need, once each, parents first. Given data is left out."""
    ordered: dict[str, Step[Any]] = {}

    def visit(step: Step[Any]) -> None:
        if step.key not in ordered and not isinstance(step, Given):
            for parent in step.parents:
                visit(parent)
            ordered[step.key] = step

    for step in steps:
        visit(step)
    return list(ordered.values())


def _describe(value: Any, owner: Step[Any]) -> Any:
    """JSON that differs whenever the value does. The steps and code met are noted in `owner`."""

    def all_of(items: Iterable[Any]) -> list[Any]:
        return [_describe(item, owner) for item in items]

    owner.modules.add(type(value).__module__)
    match value:
        case Step():
            owner.parents.append(value)
            owner.required.add(value.key)
            return {"step": value.key}
        case Attempted():
            owner.parents.append(value.step)
            return {"attempted": value.step.key}
        case Text():
            return {"text": [value.language, value.digest]}
        case Parallel() | Pair():
            return {type(value).__name__: all_of(vars(value).values())}
    if isinstance(value, type) or inspect.isroutine(value):
        return {"code": _describe_code(value, owner)}
    # Options, enums and named tuples have methods too.
    owner.code |= code_of(type(value))
    match value:
        case Enum():
            return {"member": repr(value)}
        case None | str() | int() | float():
            return value
        case list() | tuple():
            return all_of(value)
        case set() | frozenset():
            return {"set": sorted(all_of(value), key=json.dumps)}
        case Mapping():
            return {"mapping": all_of(value.items())}
        case Path():
            files = sorted(path for path in (value, *value.rglob("*")) if path.is_file())
            return {"files": [[str(path.relative_to(value)), file_digest(path)] for path in files]}
        case BaseModel():
            return {"options": [type(value).__qualname__, *all_of(value)]}
    if dataclasses.is_dataclass(value):
        fields = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
        for name in getattr(value, "__dict__", {}).keys() - dict(fields).keys():
            # The key would not cover it, so two different steps would pass for one.
            if not isinstance(getattr(type(value), name, None), functools.cached_property):
                raise TypeError(f"{type(value).__name__}.{name} must be a dataclass field.")
        unkeyed = {f.name for f in dataclasses.fields(value) if f.metadata.get("key") is False}
        return {"object": all_of([type(value), *(f for f in fields if f[0] not in unkeyed)])}
    raise TypeError(
        f"A {type(value).__name__} cannot be the input of a step. Use steps, options, "
        "dataclasses, paths, module-level functions and JSON data."
    )


def _describe_code(code: Any, owner: Step[Any]) -> list[Any]:
    module, name = code.__module__, code.__qualname__
    if "<" in name or not isinstance(getattr(code, "__self__", type), type | type(sys)):
        raise TypeError(f"{name} must be defined at the top level of a module to be in a step.")
    owner.modules.add(module)
    owner.code |= code_of(code)
    # An inherited classmethod is named after the class that defines it.
    if isinstance(bound := getattr(code, "__self__", None), type):
        return [module, name, _describe_code(bound, owner)]
    return [module, name]
