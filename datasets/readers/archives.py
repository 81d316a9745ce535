"""Members of zip and tgz archives. Downloads are read in place; a user's zip is unpacked."""

import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.limits import MAX_ZIP_MEMBERS, check_unpacked_size
from damt_bench.datasets.readers.lines import decode_lines

DAMAGE = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError)
_SGML_SEGMENT = re.compile(r"<seg [^>]*>(.*)</seg>")


class DamagedFileError(Exception):
    """A downloaded file that fails its check."""


def verify_archive(path: Path, name: str) -> None:
    """Check a file that is to be called `name` against the checksums that it carries."""
    try:
        if name.endswith(".zip"):
            with _open_zip(path, name) as archive:
                if member := archive.testzip():
                    raise DamagedFileError(f"{member} fails the zip's checksum")
            return
        with gzip.open(path) as stream:
            while stream.read(1 << 20):
                check_unpacked_size(name, path.stat().st_size, stream.tell())
    except DAMAGE as error:
        raise DamagedFileError(f"it is not an intact archive ({error})") from None


def member_lines(path: Path, ending: str) -> Iterator[str]:
    """Yield the lines of the member with this ending, or the segments of a WMT .sgm file."""
    try:
        with _open_member(path, ending) as stream:
            lines = decode_lines(stream, f"{ending} in {path}")
            if ending.endswith(".sgm"):
                segments = filter(None, map(_SGML_SEGMENT.match, lines))
                lines = (" ".join(segment[1].split()) for segment in segments)
            yield from lines
    except DAMAGE as error:
        raise InputError(f"{path} is damaged ({error}). Delete it and fetch it again.") from None


def unpack_zip(path: Path, folder: Path) -> None:
    """Unpack into a new folder. `zipfile` keeps every member inside it, and makes no links."""
    try:
        with _open_zip(path, str(path)) as archive:
            members = [each for each in archive.infolist() if not each.is_dir()]
            if len(members) > MAX_ZIP_MEMBERS:
                raise InputError(f"{path} has over {MAX_ZIP_MEMBERS:,} files. Unpack it yourself.")
            folder.mkdir(parents=True)
            unpacked = set()
            for member in members:
                # Some tools of Windows write its own separator.
                member.filename = member.filename.replace("\\", "/")
                if (file := archive.extract(member, folder)) in unpacked:
                    raise InputError(f"{path} holds {member.filename} twice. Pack it again.")
                unpacked.add(file)
    except (*DAMAGE, lzma.LZMAError, RuntimeError, OSError, UnicodeError) as error:
        problem = "it has a password" if "encrypted" in str(error) else error
        raise InputError(
            f"{path} cannot be unpacked ({problem}). Unpack it yourself, or use an intact copy."
        ) from None


@contextmanager
def _open_zip(path: Path, name: str) -> Iterator[zipfile.ZipFile]:
    with zipfile.ZipFile(path) as archive:
        # `zipfile` never yields more of a member than its declared size.
        unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked_size(name, path.stat().st_size, unpacked)
        yield archive


@contextmanager
def _open_member(path: Path, ending: str) -> Iterator[IO[bytes]]:
    names = []
    if path.suffix == ".zip":
        with _open_zip(path, str(path)) as zipped:
            names = zipped.namelist()
            for name in names:
                if _is_named(name, ending):
                    with zipped.open(name) as stream:
                        yield stream
                    return
    else:
        with tarfile.open(path, "r:gz") as archive:
            for member in archive:
                check_unpacked_size(str(path), path.stat().st_size, member.offset + member.size)
                names.append(member.name)
                wanted = member.isfile() and _is_named(member.name, ending)
                if wanted and (content := archive.extractfile(member)):
                    yield content
                    return
    raise InputError(
        f"{path} has no file ending in {ending}, but {', '.join(names[:12]) or 'nothing'}. "
        "If it has been repacked, unpack it and use `damt-bench data import`."
    )


def _is_named(name: str, ending: str) -> bool:
    return name.endswith(ending) and not name.rpartition("/")[2].startswith("._")
