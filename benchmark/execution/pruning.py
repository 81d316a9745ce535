"""What the cache holds, and removing what no run needs."""

import re
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from damt_bench.base.files import file_digest
from damt_bench.datasets.suites.downloads import receipt_of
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
}
_DATA = ("prepared", "subsets", "statistics", "timings")
# The cache may be any folder of the user's, so only what we have named is touched.
_OUR_NAME = re.compile(r"[0-9a-f]{32}")
_OUR_DATA = re.compile(
    r"[a-z-]+-[0-9a-f]{64}\.(json|lock)|[0-9a-f]{64}\.txt|[0-9a-f]{16}-\d\.npy"
    r"|[0-9a-f]{32}\.(json|npz)|\.[0-9a-f]{32}\.partial"
)
_CONTENTS = {
    "steps": re.compile(r"step\.json|value|log\.txt"),
    "work": re.compile(r"scratch|staged|log\.txt|activity\.json|\.?[0-9a-f]{32}\.partial"),
    "slurm": re.compile(r".*"),
}


class Tally:
    """Adds up files, counting once those that are hard links of each other."""

    def __init__(self) -> None:
        self._files: dict[tuple[int, int], tuple[int, int]] = {}
        self._seen = Counter[tuple[int, int]]()

    def add(self, folder: Path) -> int:
        """Returns the bytes that were not counted before."""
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
    """Files among the data that we did not write, or that have been changed."""


def entries(cache: Path, part: str) -> list[Path]:
    return sorted(path for path in (cache / part).glob("*") if _OUR_NAME.fullmatch(path.name))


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
            _remove([folder], pruned.files, dry_run)
        if everything and not pruned.live:
            ours = set(_our_data(cache))
            files = {it for part in (*_DATA, "downloads") for it in (cache / part).rglob("*")}
            pruned.foreign = sum(it.is_file() and it.suffix != ".lock" for it in files - ours)
            # Records first: if this is killed, nothing is left that lists a missing file.
            for path in sorted(ours, key=lambda path: path.suffix != ".json"):
                pruned.files.add(path)
                if not dry_run:
                    path.unlink()
    return pruned


def _our_data(cache: Path) -> Iterator[Path]:
    for part in _DATA:
        named = (path for path in (cache / part).glob("*") if _OUR_DATA.fullmatch(path.name))
        yield from filter(Path.is_file, named)
    for path in (cache / "downloads").rglob("*"):
        if (receipt := receipt_of(path)).is_file() and receipt.read_text() == file_digest(path):
            yield from (path, receipt)


def _unneeded(cache: Path, kept: set[str], used_before: float) -> Iterator[Path]:
    """Each is yielded under its lock, since a job on a cluster may outlive its run."""
    for part in ("steps", "work", "slurm"):
        for folder in entries(cache, part):
            if folder.name not in kept and _is_step_folder(folder):
                with trying(StepStore(cache).lock_path(folder.name), seconds=0) as held:
                    if held and folder.is_dir() and folder.stat().st_mtime <= used_before:
                        yield folder


def _is_step_folder(folder: Path) -> bool:
    """Other programs name folders by a hash too."""
    contents = _CONTENTS[folder.parent.name]
    return folder.is_dir() and all(contents.fullmatch(path.name) for path in folder.iterdir())


def _remove(folders: Iterable[Path], tally: Tally, dry_run: bool) -> None:
    for folder in folders:
        if folder.is_symlink() or not folder.is_dir():
            continue
        tally.add(folder)
        if not dry_run:
            # Records first: if this is killed, nothing is left that lists a missing file.
            for record in folder.glob("*.json"):
                record.unlink()
            shutil.rmtree(folder)
