"""Values as folders of plain files. Nothing is pickled.

A value is JSON data, a `Text`, a `Parallel`, a numpy array, an object with `save(folder)` and
a classmethod `load(folder)`, or a list, tuple or string-keyed dict of these.
"""

import hashlib
import importlib
import itertools
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from damt_bench.datasets.corpus import Parallel, Text
from damt_bench.datasets.errors import InputError

FORMAT_VERSION = 1
INDEX = "value.json"


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        Path(target).hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


def save_value(value: object, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    places = (folder / str(number) for number in itertools.count())
    index = {"format_version": FORMAT_VERSION, "value": _describe(value, places)}
    (folder / INDEX).write_text(json.dumps(index, ensure_ascii=False), "utf-8")


def load_value(folder: Path) -> Any:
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
        return {"object": f"{type(value).__module__}:{type(value).__qualname__}", "in": place.name}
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
        case {"object": name, "in": place}:
            return _stored_class(name, folder).load(folder / place)
        case {"tuple": items}:
            return tuple(_restore(items, folder))
        case {"dict": items}:
            return {key: _restore(item, folder) for key, item in items.items()}
    return described


def _stored_class(name: str, folder: Path) -> Any:
    """A stored file may name a class of ours or of a loaded plugin, but imports nothing else."""
    module, _, qualified = name.partition(":")
    if module.startswith("damt_bench.methods."):
        importlib.import_module(module)
    found: Any = sys.modules.get(module)
    for part in qualified.split("."):
        found = getattr(found, part, None)
    if not (isinstance(found, type) and found.__module__ == module and hasattr(found, "save")):
        raise InputError(
            f"{folder} holds a {name}, which comes from a plugin. "
            "Install that plugin, or name its file with --plugin."
        )
    return found
