"""Values as folders of plain files. Nothing is pickled.

A value is JSON data, a `Text`, a `Parallel`, a numpy array, an object with `save(folder)` and
a classmethod `load(folder)`, or a list, tuple or string-keyed dict of these.
"""

import itertools
import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.base.files import follow_umask, link_or_copy
from damt_bench.base.stored_names import name_in_version_2, stored_class, stored_name

FORMAT_VERSION = 2
INDEX = "value.json"

Value = TypeVar("Value")


@dataclass(frozen=True)
class Stored(Generic[Value]):
    """A saved value that is opened only when it is wanted. Saving it again links its files."""

    folder: Path
    key: str = ""
    """That of the step which made it."""
    check: Callable[[], None] = lambda: None

    def load(self) -> Value:
        self.check()
        value: Value = load_value(self.folder)
        return value


def save_value(value: object, folder: Path) -> None:
    """Write any value that a step may return into a folder, as plain files."""
    if isinstance(value, Stored):
        shutil.copytree(value.folder, folder, copy_function=link_or_copy, dirs_exist_ok=True)
        return
    folder.mkdir(parents=True, exist_ok=True)
    places = (folder / str(number) for number in itertools.count())
    index = {"format_version": FORMAT_VERSION, "value": _describe(value, places)}
    (folder / INDEX).write_text(json.dumps(index, ensure_ascii=False), "utf-8")


def load_value(folder: Path) -> Any:
    """Read the value that `save_value` wrote into a folder."""
    index = json.loads((folder / INDEX).read_bytes())
    if index["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer damt-bench. Upgrade to open it.")
    return _restore(index["value"], folder)


def _describe(value: object, places: Iterator[Path]) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Text):
        place = next(places).with_suffix(".txt")
        link_or_copy(value.path, place)
        return {"text": [value.language, value.digest, value.count], "in": place.name}
    if isinstance(value, Parallel):
        return {"parallel": _describe([value.source, value.target, value.parts], places)}
    if isinstance(value, np.ndarray):
        place = next(places).with_suffix(".npy")
        np.save(place, value, allow_pickle=False)
        return {"array": place.name}
    if hasattr(value, "save") and hasattr(value, "load"):
        place = next(places)
        place.mkdir()
        value.save(place)
        follow_umask(place)
        return {"class": stored_name(type(value)), "in": place.name}
    if isinstance(value, list):
        return [_describe(item, places) for item in value]
    if type(value) is tuple:
        return {"tuple": _describe(list(value), places)}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _describe(item, places) for key, item in value.items()}}
    raise TypeError(
        f"A {type(value).__name__} cannot be stored. Give it `save(folder)` and a classmethod "
        "`load(folder)`, or use JSON data, text or arrays."
    )


def _restore(described: Any, folder: Path) -> Any:
    match described:
        case list():
            return [_restore(item, folder) for item in described]
        case {"text": [language, digest, count], "in": place}:
            return Text(language, digest, count, folder / place)
        case {"parallel": fields}:
            return Parallel(*_restore(fields, folder))
        case {"array": place}:
            return np.load(folder / place, mmap_mode="r")
        case {"object": path, "in": place}:  # Version 1 differs in this alone.
            return _restore({"class": name_in_version_2(path), "in": place}, folder)
        case {"class": name, "in": place}:
            return _stored_class(name, folder).load(folder / place)
        case {"tuple": items}:
            return tuple(_restore(items, folder))
        case {"dict": items}:
            return {key: _restore(item, folder) for key, item in items.items()}
    return described


def _stored_class(name: str, folder: Path) -> Any:
    if (found := stored_class(name)) is None:
        raise InputError(
            f"{folder} holds a {name}, which comes from a plugin. "
            "Install that plugin, or name its file with --plugin."
        )
    return found
