"""File locks, which the system releases when their holder dies."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

# Long enough to outlast a process that only looks whether the lock is held.
_GLANCE_SECONDS = 1.0


@contextmanager
def trying(path: Path, seconds: float = _GLANCE_SECONDS) -> Iterator[bool]:
    """Hold the lock if it is to be had, and tell whether it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    with suppress(Timeout):
        lock.acquire(timeout=seconds)
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def holding(path: Path, awaited: str) -> Iterator[None]:
    """Hold the lock. If that means waiting, say for what."""
    with trying(path) as held:
        if held:
            yield
            return
    print(f"Waiting for {awaited}.", file=sys.stderr)
    with FileLock(path):
        yield


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    with trying(path, seconds=0) as held:
        return not held
