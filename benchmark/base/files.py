"""Hashing files, and writing them whole or not at all."""

import errno
import functools
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_REHASH_BELOW_BYTES = 8 << 20


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """Yield a new name in the folder. Whatever has not been renamed by the end is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".{uuid.uuid4().hex}.partial"
    try:
        yield partial
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file, which becomes `path` only if the block ends well."""
    with scratch_file(path.parent) as partial:
        yield partial
        partial.replace(path)


def write_file(path: Path, content: str | bytes) -> None:
    """Write a file, so that a killed process leaves the old one or the new one."""
    with replacing(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def is_full_disk(error: BaseException) -> bool:
    # Libraries in Rust and C++ keep only the system's words.
    return any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT))


def link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        Path(target).hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


def follow_umask(folder: Path) -> None:
    """Give the files their folder's permissions, since safetensors writes for the owner alone."""
    usual = folder.stat().st_mode & 0o666
    for path in folder.rglob("*"):
        if path.is_file() and (status := path.stat()).st_nlink == 1:
            path.chmod(status.st_mode | usual)


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    """Return a file's hash. A large file is read only once, until it is written again."""
    status = path.stat()
    if status.st_size < _REHASH_BELOW_BYTES:
        return _digest(path, algorithm)
    known = _digests_of(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
    if algorithm not in known:
        known[algorithm] = _digest(path, algorithm)
    return known[algorithm]


@functools.cache
def _digests_of(*identity: int) -> dict[str, str]:
    return {}


def _digest(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def digest_of(value: object) -> str:
    """Return the SHA-256 of JSON data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
