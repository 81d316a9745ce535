"""The engine's stored form: a JSON header and memory-mapped arrays in a folder."""

import json
import mmap
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.format_versions import readable_version

FORMAT = 1
_HEADER = "phrase.json"


def write_header(folder: Path, **fields: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _HEADER).write_text(json.dumps({"format": FORMAT, **fields}), encoding="utf-8")


def read_header(folder: Path) -> dict[str, Any]:
    header: dict[str, Any] = json.loads((folder / _HEADER).read_text(encoding="utf-8"))
    readable_version(folder, header.pop("format"), FORMAT)
    return header


def save_arrays(folder: Path, **arrays: NDArray[Any]) -> None:
    """Write arrays. One that was loaded is hard-linked, so that systems share their tables."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        path = folder / f"{name}.npy"
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            try:
                path.hardlink_to(str(array.filename))
                continue
            except OSError:  # Another file system, or the original has been pruned.
                pass
        np.save(path, array, allow_pickle=False)


def load_arrays(folder: Path) -> dict[str, Any]:
    # Copy-on-write, since numba compiles again for read-only arrays.
    return {path.stem: np.load(path, mmap_mode="c") for path in folder.glob("*.npy")}
