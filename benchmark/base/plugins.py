"""Loading the code of others: plugin files, and the entry points of installed packages."""

import importlib.metadata
import importlib.util
import logging
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Set
from pathlib import Path
from typing import Any, NamedTuple

from damt_bench.base.errors import InputError
from damt_bench.base.keys.code_version import forget_sources, is_ours, pin_source
from damt_bench.base.stored_names import PLUGIN_PREFIX


class NameClashError(InputError):
    """The error for two methods or metrics with one name, which a table could not tell apart."""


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


_plugin_files: dict[str, PluginFile] = {}
_admitted: dict[str, set[type]] = {}
"""The methods and metrics of each module, until it fails or is run again."""


def admit(kind: type) -> None:
    """Record that a method or a metric was registered."""
    _admitted.setdefault(kind.__module__, set()).add(kind)
    if not is_ours(kind.__module__):
        script = Path(getattr(sys.modules["__main__"], "__file__", None) or "")
        if kind.__module__ == "__main__" and script.is_file():
            pin_source("__main__", script.read_bytes())
        forget_sources()  # Its module may be running again.


def is_admitted(kind: type) -> bool:
    return kind in _admitted.get(kind.__module__, ())


def load_plugins(paths: Iterable[str | os.PathLike[str]] | str | os.PathLike[str]) -> None:
    """Make the methods and metrics of these files known."""
    forget_sources()
    files: dict[str, PluginFile] = {}
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if path.suffix != ".py" or not path.is_file():
            raise InputError(f"The plugin {path} is not there, or is no file that ends in .py.")
        file = PluginFile(path.resolve(), path.read_bytes(), (path.resolve().parent, Path.cwd()))
        if files.setdefault(file.module, file).path != file.path:
            raise InputError(
                f"The plugins {files[file.module].path} and {path} have one file name. Rename one."
            )
    for file in files.values():
        run_plugin(file)
        if file.module not in _admitted:
            raise InputError(
                f"The plugin {file.path} has no method or metric. "
                "Put @register or @register_metric on its class."
            )


def plugin_files(modules: Set[str]) -> list[PluginFile]:
    """Return the plugin files that any of these modules came from."""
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
    sys.path += [
        folder for folder in dict.fromkeys(map(str, file.folders)) if folder not in sys.path
    ]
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


def load_entry_points(group: str, register: Callable[[Any], object]) -> None:
    for entry in importlib.metadata.entry_points(group=group):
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


def _cause(error: BaseException) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def _forget(module: str) -> None:
    for known in (_admitted, _plugin_files, sys.modules):
        known.pop(module, None)
    forget_sources()
