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

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.deferred import Deferred
from damt_bench.base.files import file_digest
from damt_bench.base.keys.code_version import code_of
from damt_bench.datasets.task_data import Resource
from damt_bench.datasets.text.languages import Pair

Value_co = TypeVar("Value_co", covariant=True)


class Step(Deferred[Value_co]):
    """A value that `function(*inputs)` will give. Making a step does no work."""

    function: Callable[..., Value_co]
    inputs: tuple[Any, ...]
    seed: int | None
    label: str
    gpu: bool
    key: str
    parents: "tuple[Step[Any], ...]"
    required: frozenset[str]
    """The keys of the parents that it cannot do without."""
    modules: frozenset[str]
    """Where the code that it names is defined."""
    code: Mapping[str, str]
    """The version of each module and library that its key covers, its ancestors' apart."""
    reads: frozenset[Resource]
    files: frozenset[str]
    """The hashes of the files that it, or an ancestor, is given as a `Path`."""
    varies: bool
    """Whether it, or an ancestor, depends on the seed."""
    trials: int
    """How many candidates were tried on dev on the way here."""

    def __init__(
        self,
        function: Callable[..., Value_co],
        inputs: tuple[Any, ...],
        *,
        seed: int | None = None,
        label: str | None = None,
        gpu: bool = False,
        trials: int | None = None,
        version: str = "",
    ) -> None:
        """`version` stands in the key for what a function reads unseen, such as a service."""
        named = _Named()
        described = [
            _describe([function, seed, inputs], named),
            sorted(named.code.items()),
            version,
        ]
        vars(self).update(
            function=function,
            inputs=inputs,
            seed=seed,
            label=label or function.__name__.strip("_").replace("_", " "),
            gpu=gpu,
            key=hashlib.sha256(json.dumps(described).encode()).hexdigest()[:32],
            parents=tuple(named.parents),
            required=frozenset(named.required),
            modules=frozenset(named.modules),
            code=named.code,
            reads=frozenset().union(*(parent.reads for parent in named.parents)),
            files=frozenset(named.files).union(*(parent.files for parent in named.parents)),
            varies=seed is not None or any(parent.varies for parent in named.parents),
            trials=trials or max((parent.trials for parent in named.parents), default=1),
        )

    def __setattr__(self, name: str, value: Any) -> None:
        raise dataclasses.FrozenInstanceError(f"Give a step's {name} to `workspace.step`.")

    def __repr__(self) -> str:
        return f"<Step {self.label!r} {self.key[:8]}>"


class Given(Step[Value_co]):
    """Data that is already at hand: a leaf of the graph."""

    value: Value_co

    def __init__(self, value: Value_co, resource: Resource | None = None) -> None:
        super().__init__(copy.copy, (value,), label=resource or "data")
        vars(self).update(value=value, reads=frozenset([resource] if resource else []))


@dataclasses.dataclass(frozen=True)
class Lazy(Deferred[Any]):
    """An input that arrives as `Stored`, for the function to open, or to return as it is."""

    step: Step[Any]
    may_diverge: bool = False
    """It then arrives as `Failed` if it diverged. Any other failure may pass, and fails both."""


@dataclasses.dataclass
class _Named:
    """The steps and the code that a step's inputs name."""

    parents: list[Step[Any]] = dataclasses.field(default_factory=list)
    required: set[str] = dataclasses.field(default_factory=set)
    modules: set[str] = dataclasses.field(default_factory=set)
    files: set[str] = dataclasses.field(default_factory=set)
    code: dict[str, str] = dataclasses.field(default_factory=dict)


def replace_steps(value: Any, replacement: Callable[[Deferred[Any]], Any]) -> Any:
    """Return a copy of nested inputs, with something else in the place of each step."""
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
    """Return the steps and all that they need, parents first. Given data is left out."""
    ordered: dict[str, Step[Any]] = {}

    def visit(step: Step[Any]) -> None:
        if step.key not in ordered and not isinstance(step, Given):
            for parent in step.parents:
                visit(parent)
            ordered[step.key] = step

    for step in steps:
        visit(step)
    return list(ordered.values())


def _describe(value: Any, owner: _Named) -> Any:
    """Return JSON that differs whenever the value does. `owner` notes its steps and code."""

    def all_of(items: Iterable[Any]) -> list[Any]:
        return [_describe(item, owner) for item in items]

    owner.modules.add(type(value).__module__)
    match value:
        case Step():
            owner.parents.append(value)
            owner.required.add(value.key)
            return {"step": value.key}
        case Lazy():
            owner.parents.append(value.step)
            owner.required.update([] if value.may_diverge else [value.step.key])
            return {"lazy": [value.step.key, value.may_diverge]}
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
            digests = {str(path.relative_to(value)): file_digest(path) for path in files}
            owner.files.update(digests.values())
            return {"files": list(digests.items())}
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


def _describe_code(code: Any, owner: _Named) -> list[Any]:
    module, name = code.__module__, code.__qualname__
    if "<" in name or not isinstance(getattr(code, "__self__", type), type | type(sys)):
        raise TypeError(f"{name} must be defined at the top level of a module to be in a step.")
    owner.modules.add(module)
    owner.code |= code_of(code)
    # An inherited classmethod is named after the class that defines it.
    if isinstance(bound := getattr(code, "__self__", None), type):
        return [module, name, _describe_code(bound, owner)]
    return [module, name]
