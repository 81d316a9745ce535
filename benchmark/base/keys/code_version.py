"""The code that a step may run: each module that it imports, at any depth, with a version.

A piece is named as it is imported. Its version is a hash of its source or, for an installed
library, the library's. Nothing is imported to find them, since an optional module may not import.
"""

import contextlib
import functools
import importlib
import operator
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from importlib.machinery import EXTENSION_SUFFIXES, PathFinder
from pathlib import Path
from typing import Any

from damt_bench.base.errors import InputError
from damt_bench.base.keys.libraries import (
    MOST_FOLLOWED_FILES,
    forget_libraries,
    library_version,
)
from damt_bench.base.keys.notebook_version import notebook_version
from damt_bench.base.keys.source_reading import Reading, read_source, remembered_reading, short_hash

_SCRIPT, NOTEBOOK = "script ", "notebook "
_PINNED = "__damt_bench_source__"
_SUFFIXES = (".py", *EXTENSION_SUFFIXES)


@dataclass(frozen=True)
class _Module:
    version: str = ""
    """Empty for a namespace package, which has no code."""
    reading: Reading = field(default_factory=Reading)
    folders: tuple[str, ...] = ()
    is_whole: bool = False
    """Whether the version covers its submodules too."""


# Ours are kept for the life of the process, which goes on running them as it first met them.
_ours: dict[str, _Module | None] = {}
_others: dict[str, _Module | None] = {}
_imported_as: dict[str, tuple[object, str]] = {}
"""The spec of each module that was seen imported, which a reload renews, and its version then."""


def code_of(code: Any) -> Mapping[str, str]:
    """Return the version of each module and library that a function or class may run."""
    module = code.__module__
    if _is_standard(module):
        return {}
    if (found := _find(module)) and found.version:
        return _checked_pieces(module)
    version, modules = notebook_version(code)
    pieces: dict[str, str] = {}
    for used in modules:
        pieces |= _checked_pieces(used)
    return pieces | {f"{NOTEBOOK}{code.__qualname__}": version}


def is_current(name: str, version: str) -> bool | None:
    """Return whether a piece of code is the same here, or None if it is not here at all."""
    if name.startswith(NOTEBOOK):
        try:
            code = operator.attrgetter(name.removeprefix(NOTEBOOK))(sys.modules["__main__"])
            return notebook_version(code)[0] == version
        except AttributeError:
            return None
    if name.startswith(_SCRIPT):
        if name != _piece_name("__main__"):
            return None
        name = "__main__"
    if found := _find(name):
        return found.version == version
    package = _find(name.partition(".")[0])
    return False if package and package.version else None


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "damt_bench"


def users_modules(module: str) -> set[str]:
    """Return the modules that this one may import, apart from ours and libraries'."""
    return {n for n, found in _reached(module).items() if not (is_ours(n) or found.is_whole)}


def changed_since_import(module: str) -> list[str]:
    """Return the modules, of those that this one may import, that changed after being imported."""
    return [
        name
        for name, found in _reached(module).items()
        if (spec := getattr(sys.modules.get(name), "__spec__", None))
        and name in _imported_as
        and _imported_as[name][0] is spec
        and _imported_as[name][1] != found.version
    ]


def pin_source(module: str, source: bytes) -> None:
    """Go by the source that a loaded module was run from, whatever becomes of its file."""
    setattr(sys.modules[module], _PINNED, source)


def note_imports() -> None:
    """Call after a step has run here, since its functions may have imported more."""
    for name, found in _others.items():
        _note_import(name, found)


def forget_sources() -> None:
    """Look afresh at the code of others, which may have been edited, installed or loaded."""
    _others.clear()
    _reached.cache_clear()
    _checked_pieces.cache_clear()
    forget_libraries()
    importlib.invalidate_caches()


@functools.cache
def _checked_pieces(module: str) -> dict[str, str]:
    if changed := changed_since_import(module):
        raise InputError(
            f"{changed[0]} has changed since this Python imported it, so a result of its old code "
            "would be stored as the new one's. Reload it, or start Python again."
        )
    return {
        _piece_name(name): found.version
        for name, found in _reached(module).items()
        if found.version and not _is_our_package(name, found)
    }


def _is_our_package(name: str, module: _Module) -> bool:
    """Our packages only list names. A step runs the modules inside them, which are followed."""
    return is_ours(name) and bool(module.folders)


def _piece_name(module: str) -> str:
    if module != "__main__":
        return module
    return _SCRIPT + Path(getattr(sys.modules[module], "__file__", None) or "").name


@functools.cache
def _reached(start: str) -> dict[str, _Module]:
    reached: dict[str, _Module] = {}
    waiting, asked = [start], set()
    while waiting:
        if (wanted := waiting.pop()) in asked:
            continue
        asked.add(wanted)
        # Importing a.b.c runs a and a.b too.
        parts, outer = wanted.split("."), _Module()
        for count, part in enumerate(parts, 1):
            name = ".".join(parts[:count])
            if (found := _find(name)) is None:
                waiting += _given_by(name.rpartition(".")[0], outer, part)
            elif name not in reached:
                reached[name] = found
                waiting += [] if _is_our_package(name, found) else _imports_of(name, found)
            if found and found.is_whole:
                break
            outer = found or _Module()
        else:
            # What the top of our package gives runs studies, and is no part of a step.
            waiting += outer.reading.lazy.values() if wanted != "damt_bench" else ()
    return reached


def _given_by(name: str, module: _Module, attribute: str) -> list[str]:
    """Return what `from name import attribute` may import, when that is not a submodule."""
    lazy = module.reading.lazy
    if attribute == "*":
        return [*lazy.values(), *([] if is_ours(name) else _submodules(name, module, "*"))]
    return [lazy[attribute]] if attribute in lazy else []


def _imports_of(name: str, module: _Module) -> list[str]:
    if is_ours(name) or not module.reading.computes_imports:
        return module.reading.imports
    # It could import anything of its own package, or of one that it spells out.
    named = [name.partition(".")[0], *module.reading.strings]
    inside = (
        submodule
        for package in named
        for submodule in _submodules(package, _find(package) or _Module(), "**/*")
    )
    return [*module.reading.imports, *named, *inside]


def _submodules(name: str, package: _Module, pattern: str) -> Iterator[str]:
    for folder in package.folders:
        for path in Path(folder).glob(pattern):
            *within, last = path.relative_to(folder).parts
            if last.endswith(_SUFFIXES) or (path / "__init__.py").is_file():
                yield ".".join([name, *within, last.partition(".")[0]]).removesuffix(".__init__")


def _is_standard(module: str) -> bool:
    return module != "__main__" and module.partition(".")[0] in sys.stdlib_module_names


def _find(name: str) -> _Module | None:
    known = _ours if is_ours(name) else _others
    if name not in known:
        known[name] = None if _is_standard(name) else _read(name)
        _note_import(name, known[name])
    return known[name]


def _note_import(name: str, found: _Module | None) -> None:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    if found and spec and name != "__main__" and _imported_as.get(name, [None])[0] is not spec:
        _imported_as[name] = (spec, found.version)


def _read(name: str) -> _Module | None:
    file, folders, loader = _locate(name)
    if not file:
        return _Module(folders=folders) if folders else None
    if not is_ours(name):
        if version := library_version(name, Path(file)):
            return _Module(version, is_whole=True)
        files = sorted(
            path for folder in folders if "." not in name for path in Path(folder).rglob("*.py")
        )
        if len(files) > MOST_FOLLOWED_FILES:
            return _Module(short_hash(b"\0".join(p.read_bytes() for p in files)), is_whole=True)
    loaded = getattr(sys.modules.get(name), "__dict__", {})
    try:  # The loader can also read from a zip file.
        read = getattr(loader, "get_data", lambda file: Path(file).read_bytes())
        source = loaded[_PINNED] if _PINNED in loaded else read(file)
    except OSError:
        return None
    if not file.endswith(".py") and name != "__main__":
        return _Module(short_hash(source), folders=folders)
    package = loaded.get("__package__") or (name if folders else name.rpartition(".")[0])
    reading = (
        remembered_reading(Path(file), source, package)
        if is_ours(name)
        else read_source(source, package)
    )
    return _Module(reading.digest, reading, folders)


def _locate(name: str) -> tuple[str | None, tuple[str, ...], object]:
    """Return the file, the folders of submodules and the loader, as `import` would find them."""
    loaded = getattr(sys.modules.get(name), "__dict__", {})
    # A module may put another in the place of one of its names.
    if loaded.get("__name__") == name and (loaded.get("__file__") or name == "__main__"):
        return loaded.get("__file__"), tuple(loaded.get("__path__", ())), loaded.get("__loader__")
    parent, _, last = name.rpartition(".")
    within = list((_find(parent) or _Module()).folders) if parent else None
    for finder in sys.meta_path if within != [] else ():
        # Given its whole name, a namespace package would look for its parent among the imported.
        with contextlib.suppress(ImportError, KeyError, AttributeError, ValueError):
            if spec := finder.find_spec(last if finder is PathFinder else name, within):
                file = spec.origin if spec.has_location else None
                return file, tuple(spec.submodule_search_locations or ()), spec.loader
    return None, (), None
