"""The one registry of methods: ours, those of installed packages, and those of plugin files."""

import inspect
import pkgutil
import re
from collections.abc import Set
from typing import TypeVar

from damt_bench.base.class_registry import Registry
from damt_bench.base.errors import unknown_name
from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.catalogue_file import FOLDERS, stored_descriptions
from damt_bench.methods.core.family import Family
from damt_bench.methods.core.method import Method

ENTRY_POINTS = "damt_bench.methods"
_BACKBONES = {
    "transformer": "transformer_family:TransformerFamily",
    "rnn": "rnn_family:RnnFamily",
    "xlm": "xlm_family:XlmFamily",
    "encoder": "encoder_family:EncoderFamily",
    "hf": "causal_family:hugging_face_family",
}
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9+_-]{0,99}")

Registered = TypeVar("Registered", bound=type[Method])


def register(method: Registered) -> Registered:
    """Class decorator that makes a method known by its `name`."""
    METHODS.register(method)
    return method


def all_methods() -> dict[str, type[Method]]:
    return METHODS.all()


def method_named(name: str) -> type[Method]:
    if described := stored_descriptions().get(name):
        return METHODS.of_module(described["module"], name)
    return METHODS.named(name)


def family_of(backbone: str) -> Family:
    """Return the family of backbones that a value of `--backbone` names."""
    name, _, argument = backbone.partition(":")
    if name not in _BACKBONES:
        raise unknown_name("backbone", name, _BACKBONES)
    family: Family = pkgutil.resolve_name(f"damt_bench.methods.backbones.{_BACKBONES[name]}")(
        argument
    )
    return family


def _lack(method: object) -> str | None:
    """Return what a class lacks that would break a run, or the listing of every method."""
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


METHODS = Registry[type[Method]](
    "method", [f"damt_bench.methods.{folder}" for folder in FOLDERS], ENTRY_POINTS, _lack
)
