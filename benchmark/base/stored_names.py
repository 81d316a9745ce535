"""The names under which classes are stored, so that moving a module breaks no saved system.

Ours are registered in a table. A plugin's class is named after its package or file, and itself.
"""

import functools
import pkgutil
import sys
import tomllib
from importlib import resources

PLUGIN_PREFIX = "damt_bench_plugin_"
_OURS = "damt_bench."
_VERSION_1_ROOT = "damt_bench.methods."


def stored_name(kind: type) -> str:
    path = f"{kind.__module__}:{kind.__qualname__}"
    if path.startswith(_OURS):
        return {place: name for name, place in _tables()["classes"].items()}[path]
    name = _plugin_name(path)
    # Two classes of one package that share a name can only be told apart by their modules.
    return name if len(_plugin_classes(name)) == 1 else path


def name_in_version_2(path: str) -> str:
    """Return today's stored name for an import path that version 1 stored."""
    if path.startswith(_OURS):
        return _tables()["version-1"].get(path.removeprefix(_VERSION_1_ROOT), path)
    return path


def stored_class(name: str) -> type | None:
    """Return our class, or a loaded plugin's, of this name. A stored file can import no other."""
    if place := _tables()["classes"].get(name):
        kind: type = pkgutil.resolve_name(place)
        return kind
    found = _plugin_classes(_plugin_name(name))
    exact = [kind for kind in found if f"{kind.__module__}:{kind.__qualname__}" == name]
    return next(iter(exact or found[: len(found) == 1]), None)


def _plugin_name(path: str) -> str:
    module, _, qualified = path.partition(":")
    return f"{module.partition('.')[0].removeprefix(PLUGIN_PREFIX)}:{qualified}"


def _plugin_classes(name: str) -> list[type]:
    package, _, qualified = name.partition(":")
    kinds: list[type] = []
    for module, found in list(sys.modules.items()):
        if _plugin_name(module) == f"{package}:" and package != "damt_bench":
            for part in qualified.split("."):
                found = getattr(found, "__dict__", {}).get(part)  # type: ignore[assignment]
            if isinstance(found, type) and found.__module__ == module and hasattr(found, "save"):
                kinds.append(found)
    return kinds


@functools.cache
def _tables() -> dict[str, dict[str, str]]:
    return tomllib.loads((resources.files(__package__) / "stored_names.toml").read_text("utf-8"))
