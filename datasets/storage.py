"""Prepared data in the cache: built once, under a lock, and complete or absent."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from damt_bench.datasets.corpus import Text

# Raise this whenever the same input would be prepared differently.
PREPARATION_VERSION = 1
_REHASH_BELOW_BYTES = 8 << 20

Record = dict[str, Any]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


@dataclass(frozen=True)
class Store:
    """Texts and arrays named by their content, and the JSON records that list them."""

    folder: Path

    def once(self, kind: str, key: object, build: Callable[[], Record]) -> Record:
        """The record for this key, built if no process has built it yet."""
        path = self.folder / f"{kind}-{digest_of([PREPARATION_VERSION, key])}.json"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):
                if not path.exists():
                    with replacing(path) as partial:
                        partial.write_text(json.dumps(build()), encoding="utf-8")
        record: Record = json.loads(path.read_bytes())
        return record

    def content_of(self, path: Path) -> str:
        """A file's hash. A large file is read again only when it has been touched."""
        status = path.stat()
        if status.st_size < _REHASH_BELOW_BYTES:
            return file_digest(path)
        stamp = [str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        return str(self.once("file", stamp, lambda: {"sha256": file_digest(path)})["sha256"])

    @staticmethod
    def entry(text: Text) -> Record:
        return {"language": text.language, "digest": text.digest, "count": text.count}

    def text(self, entry: Record) -> Text:
        return Text(**entry, path=self.folder / f"{entry['digest']}.txt")
