"""What the cache holds, and removing what no run needs."""

import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from damt_bench.base.locations import abandoned_scratch_folders
from damt_bench.execution import own_files
from damt_bench.execution.claims import Claim, all_claims, gate
from damt_bench.execution.locks import trying
from damt_bench.execution.step_store import StepStore

PARTS = {
    "steps": "finished steps",
    "work": "checkpoints and logs of unfinished steps",
    "slurm": "Slurm's own logs",
    "downloads": "corpora as downloaded",
    "prepared": "corpora, cleaned and split",
    "subsets": "subsets for curves",
    "statistics": "sentence statistics of `compare`",
    "answers": "what models and services answered: never pruned",
    "timings": "measurements for --dry-run",
    "scratch": "text that a command is reading, or left when it was killed",
}


class Tally:
    """A sum of files' sizes, in which hard links of each other count once."""

    def __init__(self) -> None:
        self._files: dict[tuple[int, int], tuple[int, int]] = {}
        self._seen = Counter[tuple[int, int]]()

    def add(self, folder: Path) -> int:
        """Add a file or a folder, and return the bytes that were not counted before."""
        new = 0
        for path in (folder, *folder.rglob("*")):
            with suppress(FileNotFoundError):  # A running step may remove its own.
                if not path.is_dir():
                    status = path.lstat()
                    file = (status.st_dev, status.st_ino)
                    new += 0 if file in self._files else status.st_size
                    self._files.setdefault(file, (status.st_size, status.st_nlink))
                    self._seen[file] += 1
        return new

    @property
    def total(self) -> int:
        return sum(size for size, _ in self._files.values())

    @property
    def linked_elsewhere(self) -> int:
        return sum(size for file, (size, links) in self._files.items() if links > self._seen[file])


@dataclass
class Pruned:
    steps: int = 0
    files: Tally = field(default_factory=Tally)
    live: list[Claim] = field(default_factory=list)
    unfinished: list[Claim] = field(default_factory=list)
    foreign: int = 0
    """How many files were left because we did not write them, or they have been changed."""


def sizes(cache: Path) -> dict[str, int]:
    """Return the bytes in each part. Text that steps link to counts once, as data."""
    files = Tally()
    found = {part: files.add(cache / part) for part in reversed(PARTS)}
    found["scratch"] += sum(map(files.add, own_files.unlocked_scratch_folders(cache)))
    return found


def prune(cache: Path, days: float = 0, everything: bool = False, dry_run: bool = False) -> Pruned:
    """Remove the steps unused for so many days that no live or unfinished run needs.

    With `everything`, unfinished runs do not count, and the data goes too unless a run is live.
    """
    pruned = Pruned()
    with gate(cache):
        for claim in all_claims(cache):
            folder = claim.needs.run_folder
            if claim.is_live():
                pruned.live.append(claim)
            elif folder and folder.is_dir() and not everything:
                pruned.unfinished.append(claim)
            elif not dry_run:
                claim.remove()
        kept = {
            name
            for claim in (*pruned.live, *pruned.unfinished)
            for name in (claim.name, *claim.needs.keys)
        }
        for folder in _unneeded(cache, kept, time.time() - days * 86_400):
            pruned.steps += folder.parent.name == "steps"
            _remove(folder, pruned.files, dry_run)
        for folder in abandoned_scratch_folders(cache):
            _remove(folder, pruned.files, dry_run)
        if everything and not pruned.live:
            for path in (*own_files.unlocked_scratch_folders(cache), *own_files.data(cache)):
                _remove(path, pruned.files, dry_run)
            if not dry_run:
                parts = PARTS.keys() - {"answers", "scratch"}
                left = (path for part in parts for path in (cache / part).rglob("*"))
                pruned.foreign = sum(path.is_file() and path.suffix != ".lock" for path in left)
    return pruned


def _unneeded(cache: Path, kept: set[str], used_before: float) -> Iterator[Path]:
    """Yield each folder under its lock, since a job on a cluster may outlive its run."""
    for part in ("steps", "work", "slurm"):
        for folder in own_files.step_folders(cache, part):
            if folder.name not in kept:
                with trying(StepStore(cache).lock_path(folder.name), seconds=0) as held:
                    if held and folder.is_dir() and folder.stat().st_mtime <= used_before:
                        yield folder


def _remove(path: Path, tally: Tally, dry_run: bool) -> None:
    tally.add(path)
    if dry_run:
        return
    if path.is_dir():
        # Its record goes last: if this is killed, the rest is still known as ours, and as damaged.
        for folder in filter(Path.is_dir, path.iterdir()):
            shutil.rmtree(folder, ignore_errors=True)
        shutil.rmtree(path)
    else:
        path.unlink()
