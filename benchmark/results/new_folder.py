"""Filling a new or empty folder whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from damt_bench.base.errors import InputError
from damt_bench.base.files import is_full_disk

UNFINISHED = ".damt-bench-unfinished"
_LOCK = ".damt-bench.lock"


def check_empty(folder: Path) -> None:
    """Refuse a folder that holds anything but what a killed `filling` left."""
    names = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    if names - {UNFINISHED, _LOCK} or (folder.exists() and not folder.is_dir()):
        raise InputError(f"{folder} already holds something. Name a new or empty folder.")


@contextmanager
def filling(folder: Path, last: str) -> Iterator[Path]:
    """Yield an empty folder, whose content moves into `folder` if the block ends well.

    The file `last` moves last, so it marks a folder that is whole.
    """
    check_empty(folder)
    folder.mkdir(parents=True, exist_ok=True)
    # Inside the folder, since that may be a disk of its own, or the only place that can be written.
    staged, lock = folder / UNFINISHED, FileLock(folder / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another command is writing to {folder}. Name another folder.") from None
    try:
        check_empty(folder)
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        yield staged
        for path in sorted(staged.iterdir(), key=lambda path: path.name == last):
            path.rename(folder / path.name)
    except Exception as error:
        if is_full_disk(error):
            raise InputError(
                f"{folder}: No space left on device. Free some space, or name another folder."
            ) from None
        raise
    finally:
        shutil.rmtree(staged, ignore_errors=True)
        (folder / _LOCK).unlink(missing_ok=True)
        lock.release()
