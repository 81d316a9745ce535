"""Telling what we wrote in a cache, which may be any folder of the user's.

A name proves nothing, as other programs name files by hashes too. So the content must be ours.
"""

import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from damt_bench.base.files import digest_of, file_digest
from damt_bench.datasets.suites.downloads import receipt_of

_KEY = "[0-9a-f]{32}"
_PARTIAL = rf"\.{_KEY}\.partial"
_SEALED = "[a-z-]+-[0-9a-f]{64}"
_CONTENTS = {
    "steps": r"step\.json|value|log\.txt",
    "work": rf"scratch|staged|log\.txt|activity\.json|{_PARTIAL}",
    "slurm": r"mailbox-\d|\d+_(0_log\.out|0_result\.pkl|submission\.sh|submitted\.pkl)"
    rf"|\.submission_file_{_KEY}\.sh|{_KEY}\.pkl",
}
_RECORDS = {"steps": "step.json", "work": "activity.json"}
_FIELDS = {
    "steps": {"format_version", "label", "files"},
    "work": {"builder", "done", "total", "problem"},
    "timings": {"format_version", "timing", "lines"},
}


def step_folders(cache: Path, part: str) -> Iterator[Path]:
    """Yield our folders in `steps`, `work` or `slurm`."""
    for folder in filter(Path.is_dir, _named(cache / part, _KEY)):
        names = [path.name for path in folder.glob("*")]
        has_our_names = all(re.fullmatch(_CONTENTS[part], name) for name in names)
        has_our_record = part == "slurm" or _has_fields(folder / _RECORDS[part], _FIELDS[part])
        if has_our_names and has_our_record:
            yield folder


def unlocked_scratch_folders(cache: Path) -> list[Path]:
    """Return the scratch folders that have no lock to tell whether they are in use."""
    found = _named(cache, r"\.(unpacked|given|inspect)-\w{8}")  # Earlier releases made these.
    for folder in (cache / "prepared", *(cache / "downloads").glob("**/")):
        found += _named(folder, r"tmp\w{8}\.partial")
    return [path for path in found if path.is_dir()]


def data(cache: Path) -> list[Path]:
    """Return our files of corpora, statistics and timings. Those that list others come last."""
    found = [*_prepared(cache / "prepared"), *_prepared(cache / "subsets")]
    for part in ("prepared", "subsets", "statistics", "timings", "downloads"):
        for folder in (cache / part).glob("**/"):
            found += _named(folder, _PARTIAL)
    found += filter(_is_statistics, _named(cache / "statistics", rf"{_KEY}\.npz"))
    for path in _named(cache / "timings", rf"{_KEY}\.json"):
        if _has_fields(path, _FIELDS["timings"]):
            found.append(path)
    for path in (cache / "downloads").rglob("*"):
        if (receipt := receipt_of(path)).is_file() and receipt.read_text() == file_digest(path):
            found += [path, receipt]
    return [path for path in dict.fromkeys(found) if path.is_file()]


def _prepared(folder: Path) -> Iterator[Path]:
    """Yield the texts that are named by their content, and the sealed records with their files."""
    texts = _named(folder, r"[0-9a-f]{64}\.txt")
    yield from (path for path in texts if path.is_file() and file_digest(path) == path.stem)
    arrays = _named(folder, r"[0-9a-f]{16}-\d\.npy")
    for path in _named(folder, rf"{_SEALED}\.json"):
        match _read_json(path):
            case [record, digests, seal] if seal == digest_of([path.name, record, digests]):
                yield from (array for array in arrays if array.name in digests)
                yield path
    yield from (lock for lock in _named(folder, rf"{_SEALED}\.lock") if not lock.stat().st_size)


def _named(folder: Path, pattern: str) -> list[Path]:
    paths = sorted(folder.glob("*"))
    return [path for path in paths if re.fullmatch(pattern, path.name) and not path.is_symlink()]


def _is_statistics(path: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return archive.namelist() == ["statistics.npy"]
    return False


def _has_fields(path: Path, fields: set[str]) -> bool:
    content = _read_json(path)
    return isinstance(content, dict) and fields <= content.keys()


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
