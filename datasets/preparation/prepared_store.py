"""Prepared data in the cache: built once, under a lock, and built again if damaged."""

import json
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from damt_bench.base.corpus import Text
from damt_bench.base.files import digest_of, file_digest, write_file

# Raise this whenever the same input would be prepared differently.
PREPARATION_VERSION = 5
_REHASH_BELOW_BYTES = 8 << 20

Record = dict[str, Any]


class _DamagedError(Exception):
    """Its argument is a file that is not as it was written."""


@dataclass
class PreparedStore:
    """Texts and arrays named by their content, and the JSON records that list them."""

    folder: Path
    _told_of_damage: bool = False

    def once(
        self,
        kind: str,
        key: object,
        build: Callable[[], Record],
        files: Callable[[Record], Iterable[str]] = lambda _: (),
    ) -> Record:
        """Return the record for a key, and build it unless it and its files are intact."""
        path = self.folder / f"{kind}-{digest_of([PREPARATION_VERSION, key])}.json"
        with suppress(_DamagedError):
            return self._read(path)
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            try:
                return self._read(path)
            except _DamagedError as damaged:
                if path.exists() and not self._told_of_damage:
                    self._told_of_damage = True
                    notice = f"{damaged} is damaged or missing, so the data is prepared again."
                    print(notice, file=sys.stderr)
            record: Record = json.loads(json.dumps(build()))
            digests = {name: self.content_of(self.folder / name) for name in set(files(record))}
            seal = digest_of([path.name, record, digests])
            write_file(path, json.dumps([record, digests, seal]))
        return record

    def _read(self, path: Path) -> Record:
        try:
            record, digests, seal = json.loads(path.read_bytes())
        except (OSError, ValueError, TypeError):
            raise _DamagedError(path) from None
        if seal != digest_of([path.name, record, digests]):
            raise _DamagedError(path)
        for name, digest in digests.items():
            with suppress(OSError):
                if self.content_of(self.folder / name) == digest:
                    continue
            raise _DamagedError(self.folder / name)
        return dict(record)

    def content_of(self, path: Path) -> str:
        """Return a file's hash. A large file is read again only when it has been touched."""
        status = path.stat()
        if status.st_size < _REHASH_BELOW_BYTES:
            return file_digest(path)
        stamp = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        return str(self.once("file", stamp, lambda: {"sha256": file_digest(path)})["sha256"])

    @staticmethod
    def entry(text: Text) -> Record:
        return {"language": text.language, "digest": text.digest, "count": text.count}

    @staticmethod
    def file_name(entry: Record) -> str:
        return f"{entry['digest']}.txt"

    def text(self, entry: Record) -> Text:
        return Text(**entry, path=self.folder / self.file_name(entry))
