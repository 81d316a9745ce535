"""The one registry of methods: ours, those of installed packages, and those of plugin files."""

import importlib
import importlib.metadata
import importlib.util
import inspect
import pkgutil
import re
from collections.abc import Set
from functools import cache
from typing import TypeVar

from damt_bench.datasets.errors import InputError, unknown_name
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.family import Family
from damt_bench.methods.core.keys.code_version import is_ours
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.plugins import (
    NameClashError,
    admit,
    is_admitted,
    load_entry_points,
    note_displaced,
)
from damt_bench.methods.engines.options import Options

ENTRY_POINTS = "damt_bench.methods"
_BACKBONES = {
    "transformer": "transformer_family:TransformerFamily",
    "rnn": "rnn_family:RnnFamily",
    "xlm": "xlm_family:XlmFamily",
    "hf": "causal_family:hugging_face_family",
}
_FOLDERS = ("baselines", "monolingual", "selection", "interpolation", "phrase_based", "prompting")
# Plugins of the first release could not take these names. Any other built-in may be younger than
# a plugin of the same name, and gives way to it.
_FIRST_RELEASE = re.compile(
    r"axelrod|back|concat|continue|copy|dafe|dali|finetune|ibt(\+src)?(\+back)?|in-only|knn|lora"
    r"|interp-(fillup|linear|loglinear|weights)|lm-fusion|mixed-finetune|moore-lewis|multitask"
    r"|pb-(best|concat|fillup|in|linear-n|linear2|(lm-)?(loglinear|select)|lm-linear|out)"
    r"|(random|tfidf)-select|rnn\+pb-back|source|supervised|tagged-back|unadapted"
)
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9+_-]{0,99}")

Registered = TypeVar("Registered", bound=type[Method])


_methods: dict[str, type[Method]] = {}
_displaced: dict[str, type[Method]] = {}
"""Built-in methods that gave way to a plugin, and come back if it goes."""


def register(method: Registered) -> Registered:
    """Class decorator that makes a method known by its `name`."""
    if lack := _lack(method):
        raise InputError(f"{_place(method)} needs {lack}.")
    if not is_ours(method.__module__):
        _load_built_in()
    for name, known in _registered().items():
        # Names become file names, and some file systems ignore case.
        if name.casefold() != method.name.casefold() or _place(known) == _place(method):
            continue
        if not is_ours(known.__module__) or _FIRST_RELEASE.fullmatch(name):
            raise NameClashError(
                f"{_place(method)} and {_place(known)} are both named {name!r}. Rename one."
            )
        _displaced[name] = known
        _methods.pop(name, None)
        note_displaced("method", name, method)
    admit(method)
    _methods[method.name] = method
    return method


def all_methods() -> dict[str, type[Method]]:
    _load_installed()
    return _registered()


def _registered() -> dict[str, type[Method]]:
    found = {name: method for name, method in _methods.items() if is_admitted(method)}
    taken = {name.casefold() for name in found}
    return found | {name: method for name, method in _displaced.items() if name not in taken}


def method_named(name: str) -> type[Method]:
    methods = all_methods()
    if name not in methods:
        raise unknown_name("method", name, methods)
    return methods[name]


def family_of(backbone: str) -> Family:
    """For a value of `--backbone`."""
    name, _, argument = backbone.partition(":")
    if name not in _BACKBONES:
        raise unknown_name("backbone", name, _BACKBONES)
    family: Family = pkgutil.resolve_name(f"damt_bench.methods.backbones.{_BACKBONES[name]}")(
        argument
    )
    return family


def _lack(method: object) -> str | None:
    """What would break a run, or the listing of every method."""
    if not (isinstance(method, type) and issubclass(method, Method)):
        return "to be a subclass of Method"
    name = getattr(method, "name", None)
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        return "a `name` of up to 100 letters, digits, '+', '-' and '_'"
    for attribute in ("reads", "optional"):
        resources = getattr(method, attribute, None)
        if not (isinstance(resources, Set) and all(isinstance(r, Resource) for r in resources)):
            return f"`{attribute}` to be a set of Resource members"
    for attribute in ("citation", "departures", "baseline"):
        if not isinstance(getattr(method, attribute), str):
            return f"`{attribute}` to be a string"
    if inspect.isabstract(method):
        return " and ".join(f"a `{name}`" for name in sorted(method.__abstractmethods__))
    if not (isinstance(method.Options, type) and issubclass(method.Options, Options)):
        return "`Options` to be a subclass of damt_bench.methods.Options"
    if bare := [name for name, field in method.Options.model_fields.items() if field.is_required()]:
        return f"a default for its option `{bare[0]}`"
    return None


def _place(method: type) -> str:
    return f"{method.__module__}.{method.__qualname__}"


@cache
def _load_installed() -> None:
    _load_built_in()
    load_entry_points(ENTRY_POINTS, register)


def _load_built_in() -> None:
    for folder in _FOLDERS:
        package = importlib.import_module(f"damt_bench.methods.{folder}")
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(found.name)
