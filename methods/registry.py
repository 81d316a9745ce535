"""The one registry of methods: ours, those of installed packages, and those of plugin files."""

import hashlib
import importlib
import importlib.metadata
import importlib.util
import logging
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar

from damt_bench.datasets.errors import InputError, unknown_name
from damt_bench.datasets.task import Resource
from damt_bench.methods.code_version import forget_sources
from damt_bench.methods.method import Method

ENTRY_POINTS = "damt_bench.methods"
_FAMILIES = ("baselines", "monolingual", "selection", "interpolation", "phrase_based")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9+_-]*")

_methods: dict[str, type[Method]] = {}
_plugin_files: dict[str, tuple[Path, str]] = {}

Registered = TypeVar("Registered", bound=type[Method])


class NameClashError(InputError):
    """Two methods with one name: a table could not say which it shows."""


def register(method: Registered) -> Registered:
    """Class decorator that makes a method known by its `name`."""
    where = f"{method.__module__}.{method.__qualname__}"
    if not _NAME.fullmatch(str(getattr(method, "name", ""))):
        raise InputError(f"{where} needs a `name` of letters, digits, '+', '-' and '_'.")
    reads = getattr(method, "reads", None)
    if not isinstance(reads, set | frozenset) or not all(isinstance(r, Resource) for r in reads):
        raise InputError(f"{where} needs `reads`, a set of Resource members.")
    known = _methods.get(method.name, method)
    other = f"{known.__module__}.{known.__qualname__}"
    if other != where:
        raise NameClashError(f"{where} and {other} are both named {method.name!r}. Rename one.")
    _methods[method.name] = method
    return method


def all_methods() -> dict[str, type[Method]]:
    _load_installed()
    return dict(_methods)


def method_named(name: str) -> type[Method]:
    methods = all_methods()
    if name not in methods:
        raise unknown_name("method", name, methods)
    return methods[name]


def load_plugins(paths: Iterable[Path]) -> None:
    """Run each file, unless it is loaded and unchanged."""
    _load_installed()
    for given in paths:
        path, source = given.resolve(), given.read_bytes()
        # Stored systems name their module, so the name must not depend on the folder.
        module = "damt_bench_plugin_" + re.sub(r"\W", "_", path.stem)
        state = (path, hashlib.sha256(source).hexdigest())
        if _plugin_files.get(module) != state:
            _run_plugin(module, path, source)
            _plugin_files[module] = state


def _forget(module: str) -> None:
    for name in [name for name, method in _methods.items() if method.__module__ == module]:
        del _methods[name]
    _plugin_files.pop(module, None)
    sys.modules.pop(module, None)
    forget_sources()


def _run_plugin(name: str, path: Path, source: bytes) -> None:
    _forget(name)
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None:
        raise InputError(f"{path} is no Python file. A plugin's name ends in .py.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        _forget(name)
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", 1)
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"The plugin {path} failed at line {line}: {cause}") from error


@cache
def _load_installed() -> None:
    for family in _FAMILIES:
        package = importlib.import_module(f"damt_bench.methods.{family}")
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(found.name)
    for entry in importlib.metadata.entry_points(group=ENTRY_POINTS):
        try:
            loaded = entry.load()
            if isinstance(loaded, type) and issubclass(loaded, Method):
                register(loaded)
        except NameClashError:
            raise
        except Exception as error:
            logging.getLogger("damt_bench").warning(
                "The installed plugin %s (%s) is broken and was left out: %s: %s",
                *(entry.name, entry.value, type(error).__name__, error),
            )
