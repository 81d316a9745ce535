"""The cache's folder, and scratch folders within it."""

import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

_HOLDING_TEXT = (
    "steps",
    "work",
    "slurm",
    "prepared",
    "subsets",
    "statistics",
    "answers",
    "scratch",
)
_SCRATCH_NAME = re.compile(r"damt-bench-[0-9a-f]{32}")


def cache_path() -> Path:
    """Return where the cache is, without making its folder."""
    moved = os.environ.get("DAMT_BENCH_CACHE")
    return (
        Path(moved).expanduser().resolve() if moved else platformdirs.user_cache_path("damt-bench")
    )


def cache_folder() -> Path:
    """Return the cache. It holds users' text, so it is private, unless it was made for a group."""
    cache = cache_path()
    with suppress(OSError):  # Whatever needs to write there says so.
        cache.mkdir(0o700, parents=True, exist_ok=True)
        if not os.environ.get("DAMT_BENCH_CACHE"):
            cache.chmod(0o700)
        if (mode := cache.stat().st_mode) & 0o077:
            for_group = mode & stat.S_IWGRP and not mode & stat.S_IWOTH
            for part in _HOLDING_TEXT:
                (cache / part).mkdir(0o770 if for_group else 0o700, exist_ok=True)
    return cache


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a private folder in the cache, which is removed at the end.

    If the process is killed, the next such call or `cache prune` removes it.
    """
    cache = cache_folder()
    for abandoned in abandoned_scratch_folders(cache):
        shutil.rmtree(abandoned, ignore_errors=True)
    folder = cache / "scratch" / f"damt-bench-{uuid.uuid4().hex}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock_path = folder.with_suffix(".lock")
    with FileLock(lock_path):
        try:
            folder.mkdir(0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            lock_path.unlink(missing_ok=True)


def abandoned_scratch_folders(cache: Path) -> Iterator[Path]:
    """Yield the scratch folders whose process has died."""
    for folder in sorted((cache / "scratch").glob("*")):
        if _SCRATCH_NAME.fullmatch(folder.name):
            lock_path = folder.with_suffix(".lock")
            # The error is a timeout if the process lives, or says that it is another user's.
            with suppress(OSError), FileLock(lock_path, timeout=0):
                yield folder
                if not folder.exists():
                    lock_path.unlink(missing_ok=True)
