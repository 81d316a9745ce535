"""The one registry of methods: ours, those of installed packages, and those of plugin files."""

import importlib
import importlib.metadata
import importlib.util
import inspect
import logging
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterable, Set
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from damt_bench.datasets.errors import InputError, unknown_name
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.family import Family
from damt_bench.methods.core.keys.code_version import forget_sources, is_ours, pin_source
from damt_bench.methods.core.method import Method
from damt_bench.methods.engines.options import Options
from damt_bench.methods.engines.stored_names import PLUGIN_PREFIX

ENTRY_POINTS = "damt_bench.methods"
_BACKBONES = {
    "transformer": "transformer_family:TransformerFamily",
    "rnn": "rnn_family:RnnFamily",
    "xlm": "xlm_family:XlmFamily",
    "hf": "hf_family:HuggingFaceFamily",
}
_FOLDERS = ("baselines", "monolingual", "selection", "interpolation", "phrase_based")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9+_-]{0,99}")

Registered = TypeVar("Registered", bound=type[Method])


class NameClashError(InputError):
    """Two methods with one name: a table could not say which it shows."""


class PluginFile(NamedTuple):
    """A file as it was when read, so that editing it cannot change a run under way."""

    path: Path
    source: bytes
    folders: tuple[Path, ...]
    """Where it may import from, besides Python's own path."""

    @property
    def module(self) -> str:
        # Stored systems name their plugin, so the name must not depend on the folder.
        return PLUGIN_PREFIX + re.sub(r"\W", "_", self.path.stem)


_methods: dict[str, type[Method]] = {}
_plugin_files: dict[str, PluginFile] = {}


def register(method: Registered) -> Registered:
    """Class decorator that makes a method known by its `name`."""
    if lack := _lack(method):
        raise InputError(f"{_place(method)} needs {lack}.")
    for name, known in _methods.items():
        # Names become file names, and some file systems ignore case.
        if name.casefold() == method.name.casefold() and _place(known) != _place(method):
            raise NameClashError(
                f"{_place(method)} and {_place(known)} are both named {name!r}. Rename one."
            )
    if not is_ours(method.__module__):
        script = Path(getattr(sys.modules["__main__"], "__file__", None) or "")
        if method.__module__ == "__main__" and script.is_file():
            pin_source("__main__", script.read_bytes())
        forget_sources()  # Its module may be running again.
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


def family_of(backbone: str) -> Family:
    """For a value of `--backbone`."""
    name, _, argument = backbone.partition(":")
    if name not in _BACKBONES:
        raise unknown_name("backbone", name, _BACKBONES)
    family: Family = pkgutil.resolve_name(f"damt_bench.methods.backbones.{_BACKBONES[name]}")(
        argument
    )
    return family


def load_plugins(paths: Iterable[Path]) -> None:
    """Make the methods of installed packages and of these files known."""
    _load_installed()
    forget_sources()
    files: dict[str, PluginFile] = {}
    for path in paths:
        if path.suffix != ".py" or not path.is_file():
            raise InputError(f"The plugin {path} is not there, or is no file that ends in .py.")
        file = PluginFile(path.resolve(), path.read_bytes(), (path.resolve().parent, Path.cwd()))
        if files.setdefault(file.module, file).path != file.path:
            raise InputError(
                f"The plugins {files[file.module].path} and {path} have one file name. Rename one."
            )
    for file in files.values():
        run_plugin(file)
        if not _defined_in(file.module):
            raise InputError(f"The plugin {file.path} has no method. Put @register on its class.")


def plugin_files(modules: Set[str]) -> list[PluginFile]:
    """The files that some of these modules came from."""
    return [file for module, file in _plugin_files.items() if module in modules]


def run_plugin(file: PluginFile) -> None:
    """Run the file, unless it is loaded and unchanged."""
    if _plugin_files.get(file.module) == file:
        return
    _forget(file.module)
    spec = importlib.util.spec_from_file_location(file.module, file.path.with_suffix(".py"))
    assert spec
    module = sys.modules[file.module] = importlib.util.module_from_spec(spec)
    pin_source(file.module, file.source)
    # Last, so that a user's `datasets` folder hides no installed package.
    sys.path += [str(it) for it in dict.fromkeys(file.folders) if str(it) not in sys.path]
    try:
        exec(compile(file.source, file.path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        _forget(file.module)
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file.path)]
        line = lines[-1] if lines else getattr(error, "lineno", None) or 1
        raise InputError(
            f"The plugin {file.path} failed at line {line}: {_cause(error)}"
        ) from error
    _plugin_files[file.module] = file
    forget_sources()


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


def _cause(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _defined_in(module: str) -> list[str]:
    return [name for name, method in _methods.items() if method.__module__ == module]


def _forget(module: str) -> None:
    for name in _defined_in(module):
        del _methods[name]
    _plugin_files.pop(module, None)
    sys.modules.pop(module, None)
    forget_sources()


@cache
def _load_installed() -> None:
    for folder in _FOLDERS:
        package = importlib.import_module(f"damt_bench.methods.{folder}")
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(found.name)
    for entry in importlib.metadata.entry_points(group=ENTRY_POINTS):
        try:
            loaded = entry.load()
            if entry.attr:
                register(loaded)
        except NameClashError:
            raise
        except (Exception, SystemExit) as error:
            if entry.module not in sys.modules:  # It may have registered some before it failed.
                _forget(entry.module)
            logging.getLogger("damt_bench").warning(
                "The installed plugin %s (%s) is broken and was left out: %s",
                *(entry.name, entry.value, _cause(error)),
            )
