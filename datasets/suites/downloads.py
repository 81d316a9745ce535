"""Files fetched into the cache: announced, checked, and complete or absent."""

import http.client
import os
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from filelock import FileLock
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from damt_bench.base.errors import InputError
from damt_bench.base.files import file_digest, replacing, write_file
from damt_bench.datasets.readers.archives import DamagedFileError, verify_archive
from damt_bench.datasets.readers.limits import MAX_UNPACKED_BYTES

MIRROR_VARIABLE = "DAMT_BENCH_MIRROR"
RETRY_PAUSES = (1, 5, 20)
_HEADERS = {"User-Agent": "damt-bench"}
_TIMEOUT_SECONDS = 60
_TRANSIENT_STATUSES = (408, 429)


@dataclass(frozen=True)
class Download(ABC):
    path: Path
    size: int | None
    terms: str

    @abstractmethod
    def __str__(self) -> str:
        """Return where the file comes from."""

    @abstractmethod
    def _save(self) -> None:
        """Make `path` appear, whole and checked."""

    def is_fetched(self) -> bool:
        return self.path.exists()

    def asked_size(self) -> int | None:
        """Return the size, and ask the server if it is not recorded."""
        return self.size

    def fetch(self) -> Path:
        if not self.is_fetched():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self.path}.lock"):
                if not self.is_fetched():
                    notice = f"Downloading {self} ({megabytes(self.size)}; {self.terms})"
                    print(notice, file=sys.stderr)
                    self._save()
                    write_file(receipt_of(self.path), file_digest(self.path))
        return self.path


@dataclass(frozen=True)
class Wheel(Download):
    """A wheel that the user's own pip downloads from their index. Nothing is installed."""

    sha256: str

    def __str__(self) -> str:
        return "==".join(self.path.name.split("-")[:2])

    def is_fetched(self) -> bool:
        return self.path.exists() and file_digest(self.path) == self.sha256

    def _save(self) -> None:
        cure = f"pip's index, or put {self.path.name} in {self.path.parent}"
        with tempfile.TemporaryDirectory(suffix=".partial", dir=self.path.parent) as scratch:
            options = ["--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--no-input"]
            command = [sys.executable, "-m", "pip", "download", *options, "-d", scratch, str(self)]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            if done.returncode:
                reason = (done.stderr.strip().splitlines() or ["no message"])[-1]
                raise InputError(
                    f"pip could not download {self} ({reason}). Check the network and {cure}. "
                    "--suite fixture needs no download."
                )
            wheel = Path(scratch) / self.path.name
            if not wheel.exists() or file_digest(wheel) != self.sha256:
                raise InputError(
                    f"pip's {self} is not the published file (SHA-256 {self.sha256}). Check {cure}."
                )
            wheel.replace(self.path)


@dataclass(frozen=True)
class WebFile(Download):
    """A zip or tgz on the web, or any file whose hash is known."""

    address: str
    md5: str | None = None
    sha256: str | None = None

    @classmethod
    def at(
        cls, address: str, folder: Path, size: int | None, terms: str, **hashes: str | None
    ) -> Self:
        return cls(folder / _host_and_path(address), size, terms, address, **hashes)

    def __str__(self) -> str:
        return mirrored(self.address)

    def is_fetched(self) -> bool:
        return self.path.exists() and (not self.sha256 or file_digest(self.path) == self.sha256)

    def asked_size(self) -> int | None:
        if self.size is None:
            request = urllib.request.Request(str(self), headers=_HEADERS, method="HEAD")
            # The download itself reports a server that does not answer.
            silence = suppress(OSError, http.client.HTTPException, ValueError)
            with silence, urllib.request.urlopen(request, timeout=10) as reply:
                return int(reply.headers.get("Content-Length", ""))
        return self.size

    def _save(self) -> None:
        download(self.address, self.path, self._verify)

    def _verify(self, path: Path) -> None:
        if self.sha256:
            if (found := file_digest(path)) != self.sha256:
                raise DamagedFileError(f"its SHA-256 is {found}, not the published {self.sha256}")
        elif self.md5 is None:
            verify_archive(path, self.path.name)
        elif (found := file_digest(path, "md5")) != self.md5:
            raise DamagedFileError(f"its MD5 is {found}, not the published {self.md5}")


def receipt_of(path: Path) -> Path:
    """Return the file with a download's hash, which tells it from a file of the user's."""
    return path.with_name(f"{path.name}.fetched")


def megabytes(size: int | None) -> str:
    return "size not recorded" if size is None else f"{max(size / 1e6, 0.1):,.1f} MB"


def mirrored(address: str) -> str:
    """Return `MIRROR/HOST/PATH` if a mirror is set, and otherwise the address."""
    mirror = os.environ.get(MIRROR_VARIABLE)
    if not mirror:
        return address
    if not mirror.startswith(("http://", "https://", "file://")):
        raise InputError(f"The mirror {mirror!r} must start with https://, http:// or file://.")
    return f"{mirror.rstrip('/')}/{_host_and_path(address)}"


def download(address: str, path: Path, verify: Callable[[Path], object]) -> None:
    """Try until `verify` accepts the file, unless the server says that it never will."""
    address = mirrored(address)
    for pause in (*RETRY_PAUSES, None):
        try:
            with replacing(path) as partial:
                _transfer(address, partial)
                verify(partial)
            return
        except (OSError, http.client.HTTPException, DamagedFileError) as error:
            if pause is None or _is_final(error):
                raise InputError(
                    f"Could not download {address}: {error}. Check the network, set "
                    f"{MIRROR_VARIABLE}, or save the file yourself as {path}."
                ) from None
            print(f"  {error}; trying again in {pause} s", file=sys.stderr)
            time.sleep(pause)


def _is_final(error: Exception) -> bool:
    if isinstance(error, urllib.error.HTTPError):
        error.close()
        return error.code < 500 and error.code not in _TRANSIENT_STATUSES
    return isinstance(getattr(error, "reason", None), FileNotFoundError)


def _transfer(address: str, path: Path) -> None:
    request = urllib.request.Request(address, headers=_HEADERS)
    with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as reply, path.open("wb") as out:
        length = reply.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else None
        with _progress(total) as show:
            while chunk := reply.read(1 << 18):
                out.write(chunk)
                if max(total or 0, out.tell()) > MAX_UNPACKED_BYTES:
                    raise InputError(f"{address} is larger than {MAX_UNPACKED_BYTES >> 30} GiB.")
                show(out.tell())
        if total is not None and out.tell() != total:
            raise ConnectionError(f"the transfer ended after {out.tell():,} of {total:,} bytes")


@contextmanager
def _progress(total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a bar on a terminal, and elsewhere a line every ten seconds and at the end."""
    console = Console(stderr=True)
    if console.is_terminal:
        with Progress(*Progress.get_default_columns(), DownloadColumn(), console=console) as bar:
            task = bar.add_task("", total=total)
            yield lambda done: bar.update(task, completed=done)
        return
    last = time.monotonic()

    def show(done: int) -> None:
        nonlocal last
        if done == total or time.monotonic() > last + 10:
            last = time.monotonic()
            of_total = f" of {megabytes(total)}" if total else ""
            print(f"  {megabytes(done)}{of_total}", file=sys.stderr)

    yield show


def _host_and_path(address: str) -> str:
    return address.partition("://")[2]
