"""Where downloads and shared steps live."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    moved = os.environ.get("DAMT_BENCH_CACHE")
    return (
        Path(moved).expanduser().resolve() if moved else platformdirs.user_cache_path("damt-bench")
    )
