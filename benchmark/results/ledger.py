"""Which files of a run folder are ours and unchanged. No other is ever deleted or replaced."""

import hashlib
import itertools
import json
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from damt_bench.base.files import file_digest, link_or_copy, replacing, write_file

FORMAT_VERSION = 1
SET_ASIDE = "set-aside"
SHARED_FROM_BYTES = 32 << 20


class Ledger:
    """A list of the path and hash of each file written. Commands side by side only append."""

    def __init__(self, root: Path) -> None:
        self._root, self.path = root, root / "details" / "written.jsonl"
        self._entries: set[tuple[str, str]] = set()
        self._bytes_read = 0

    def write(self, path: Path, content: str | bytes) -> None:
        """Write a file. Whatever is in the way, and is not ours, is set aside."""
        content = content.encode() if isinstance(content, str) else content
        if self._make_way(path, hashlib.sha256(content).hexdigest()):
            write_file(path, content)

    def rewrite(self, path: Path, content: str) -> None:
        """Write a file that other commands may be reading. An edited one is copied aside first."""
        digest = hashlib.sha256(content.encode()).hexdigest()
        if self._is_file(path) and file_digest(path) != digest and not self.is_ours(path):
            # Under its own name, it would clash with the table of the rows that are set aside.
            copy = self._place_aside(path.with_stem(f"{path.stem}.edited"))
            shutil.copyfile(path, copy)
            print(f"Kept {path} as {copy}, as it may hold your changes.", file=sys.stderr)
        self._enter(path, digest)
        write_file(path, content)

    def copy_folder(self, source: Path, digests: dict[str, str], target: Path) -> None:
        """Copy a folder, since an edit to a hard link would reach the cache and other runs.

        A large file that this run folder already has is linked to that one, and made read-only.
        """
        self.remove(set(target.rglob("*")) - {target / name for name in digests})
        for name, digest in digests.items():
            if self._make_way(target / name, digest):
                is_large = (source / name).stat().st_size >= SHARED_FROM_BYTES
                with replacing(target / name) as partial:
                    if is_large and (twin := self._file_with(digest)):
                        link_or_copy(twin, partial)
                        with suppress(PermissionError):  # It is another user's.
                            partial.chmod(partial.stat().st_mode & ~0o222)
                    else:
                        shutil.copyfile(source / name, partial)
        for folder in filter(Path.is_dir, source.rglob("*")):  # A system may keep an empty one.
            (target / folder.relative_to(source)).mkdir(exist_ok=True)

    def is_ours(self, path: Path) -> bool:
        return self._is_file(path) and self._has(path, file_digest(path))

    def is_foreign(self, path: Path) -> bool:
        return (path.exists() or path.is_symlink()) and not self.is_ours(path)

    def remove(self, paths: Iterable[Path]) -> None:
        """Remove the files that are ours, and the folders that this leaves empty."""
        for path in list(filter(self.is_ours, paths)):
            path.unlink()
            self._tidy(path)

    def set_aside(self, path: Path) -> Path:
        moved = self._place_aside(path)
        shutil.move(path, moved)
        self._tidy(path)
        return moved

    @cached_property
    def aside(self) -> Path:
        """A new folder for all that this command sets aside."""
        for number in itertools.count(1):
            with suppress(FileExistsError):
                (folder := self._root / SET_ASIDE / str(number)).mkdir(parents=True)
                break
        return folder

    def _file_with(self, digest: str) -> Path | None:
        """Return a file of ours that still has this content, if there is one."""
        for path in [self._root / name for name, listed in self._entries if listed == digest]:
            if self._is_file(path) and file_digest(path) == digest:
                return path
        return None

    def _place_aside(self, path: Path) -> Path:
        """Return a free name for a file or folder among those that are set aside."""
        place = first = self.aside / path.relative_to(self._root)
        first.parent.mkdir(parents=True, exist_ok=True)
        numbers = itertools.count(2)
        while place.exists():
            place = first.with_name(f"{first.name}.{next(numbers)}")
        return place

    def _make_way(self, path: Path, digest: str) -> bool:
        """Prepare to write a file. Return False if it already has this content."""
        found = file_digest(path) if self._is_file(path) else None
        if found != digest and self.is_foreign(path):
            print(
                f"Moved {path} to {self.set_aside(path)}, as it may hold your changes.",
                file=sys.stderr,
            )
        self._enter(path, digest)
        return found != digest

    def _enter(self, path: Path, digest: str) -> None:
        if not self._has(path, digest):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            entry = {"format_version": FORMAT_VERSION, "path": self._name(path), "sha256": digest}
            with self.path.open("ab") as file:
                file.write(f"{json.dumps(entry)}\n".encode())

    def _has(self, path: Path, digest: str) -> bool:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self._bytes_read)
            for line in file:
                self._bytes_read += len(line)
                # A damaged line only makes its file count as someone else's.
                with suppress(ValueError, KeyError, TypeError):
                    entry = json.loads(line)
                    self._entries.add((entry["path"], entry["sha256"]))
        return (self._name(path), digest) in self._entries

    def _name(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()

    def _tidy(self, removed: Path) -> None:
        with suppress(OSError):
            for folder in removed.relative_to(self._root).parents[:-1]:
                (self._root / folder).rmdir()

    @staticmethod
    def _is_file(path: Path) -> bool:
        return path.is_file() and not path.is_symlink()
