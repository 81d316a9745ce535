"""Where downloads and shared steps live."""

import os
import stat
from contextlib import suppress
from pathlib import Path

import platformdirs

_HOLDING_TEXT = ("steps", "work", "slurm", "prepared", "subsets", "statistics", "answers")


def cache_path() -> Path:
    """For what only looks, and must not make the folder."""
    moved = os.environ.get("DAMT_BENCH_CACHE")
    return (
        Path(moved).expanduser().resolve() if moved else platformdirs.user_cache_path("damt-bench")
    )


def cache_folder() -> Path:
    """It holds users' text, so it is private, unless it was made for a group to write to."""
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
