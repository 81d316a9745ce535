"""Change a suite folder: one process at a time, and wholly or not at all."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from damt_bench.base.errors import InputError

_LOCK, _STAGED, _DECIDED = ".import.lock", ".import-staged", ".import-decided"
_OBSOLETE = ".obsolete"


@dataclass(frozen=True)
class Change:
    """New files, laid out in a hidden folder as they will be in the suite."""

    suite: Path

    def staged(self, path: Path) -> Path:
        """Return where to write what will become this file of the suite."""
        staged = self.suite / _STAGED / path.relative_to(self.suite)
        staged.parent.mkdir(parents=True, exist_ok=True)
        return staged

    def remove(self, path: Path) -> None:
        self.staged(path.with_name(path.name + _OBSOLETE)).touch()


@contextmanager
def changing(suite: Path) -> Iterator[Change]:
    """Yield a change that one rename decides. If the process then dies, the next finishes it."""
    with _locked(suite):
        _apply(suite)
        shutil.rmtree(suite / _STAGED, ignore_errors=True)
        try:
            yield Change(suite)
            (suite / _STAGED).rename(suite / _DECIDED)
        finally:
            shutil.rmtree(suite / _STAGED, ignore_errors=True)
        _apply(suite)


def finish_change(suite: Path) -> None:
    """Call before reading: a change that was cut short may have replaced only one side."""
    if (suite / _DECIDED).exists():
        try:
            with _locked(suite):
                _apply(suite)
        except OSError as error:
            raise InputError(
                f"An import into {suite} was cut short, and cannot be finished ({error}). "
                f"Run `damt-bench data list {suite}` as a user who may write there."
            ) from None


@contextmanager
def _locked(suite: Path) -> Iterator[None]:
    lock = FileLock(suite / _LOCK)
    try:
        held = lock.acquire(timeout=1)
    except Timeout:
        print(f"Waiting for another import into {suite}", file=sys.stderr)
        held = lock.acquire()
    with held:
        yield


def _apply(suite: Path) -> None:
    decided = suite / _DECIDED
    if not decided.exists():
        return
    for path in sorted(filter(Path.is_file, decided.rglob("*"))):
        target = suite / path.relative_to(decided)
        if path.suffix == _OBSOLETE:
            target.with_suffix("").unlink(missing_ok=True)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
    shutil.rmtree(decided)
