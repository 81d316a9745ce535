"""Lines of a text file, plain or compressed."""

import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.limits import (
    MAX_HELD_MIB,
    MAX_LINE_CHARACTERS,
    check_unpacked_size,
)

COMPRESSIONS = (".gz", ".xz")
_MAX_STRAY_CRS = 20


class EncodingError(InputError):
    """Bytes that are not text in the encoding that `--encoding` gives."""


class _Unpacked(io.RawIOBase):
    """A compressed file's content, refused as soon as it passes the limits."""

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self.file, self.path = file, path
        unpack: Any = gzip.open if path.suffix.lower() == ".gz" else lzma.open
        self.content: io.BufferedIOBase = unpack(file)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self.content.readinto(buffer)
        check_unpacked_size(str(self.path), self.file.tell(), self.content.tell())
        return count


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Yield each line without its LF or CRLF. Nothing but LF ends a line.

    Without an encoding the file must be UTF-8. A command that has `--encoding` passes its value,
    and only then does a message name that option.
    """
    with open_bytes(path) as stream:
        yield from decode_lines(stream, str(path), encoding)


def whole_file(path: Path) -> bytes:
    """Return the content of a file in a format that cannot be streamed."""
    with open_bytes(path) as stream:
        content = b"".join(islice(iter(lambda: stream.read(1 << 20), b""), MAX_HELD_MIB + 1))
    if len(content) > MAX_HELD_MIB << 20:
        raise InputError(f"{path} is larger than {MAX_HELD_MIB} MiB. Split it.")
    return content


def without_surplus_blanks(lines: list[str], count: int) -> list[str]:
    """Return the first `count` lines if only blank ones follow, and otherwise all lines."""
    return lines if any(line.strip() for line in lines[count:]) else lines[:count]


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file's bytes, unpacked if its name ends in .gz or .xz."""
    try:
        with path.open("rb") as file:
            # pandas gives Parquet that is compressed inside such an ending too.
            if path.suffix.lower() in COMPRESSIONS and not file.peek(4).startswith(b"PAR1"):
                with io.BufferedReader(_Unpacked(file, path), 1 << 16) as unpacked:
                    yield unpacked
            else:
                yield file
    except (gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InputError(f"{path} cannot be unpacked ({error}). Use an intact copy.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def decode_lines(stream: IO[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """Yield the lines of an open binary stream, which messages call `name`."""
    try:
        text = io.TextIOWrapper(stream, encoding or "utf-8", newline="\n")
    except LookupError:
        raise unknown_encoding(str(encoding)) from None
    # A stray CR is part of its line, unless that line is all that the file holds.
    number, cr_alone = 0, False
    try:
        while line := text.readline(MAX_LINE_CHARACTERS + 3):
            number += 1
            if number == 1:
                line = line.removeprefix("\ufeff")
                if "\0" in line:
                    raise undecodable(name, 1, encoding)
                if not line:
                    return
            if "\r" in line.strip():
                cr_alone = number == 1
                if line.count("\r") > _MAX_STRAY_CRS:
                    raise _ends_with_cr(name)
            elif cr_alone and line.strip():
                cr_alone = False
            line = line.removesuffix("\n").removesuffix("\r")
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{name}, line {number}: more than {MAX_LINE_CHARACTERS:,} characters. "
                    "Give one sentence a line, each ended by a line feed."
                )
            yield line
        if cr_alone:
            raise _ends_with_cr(name)
    except UnicodeDecodeError as error:
        number += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        raise undecodable(name, number + 1, encoding) from None
    except UnicodeError:
        raise undecodable(name, number + 1, encoding) from None
    finally:
        if not text.closed:
            text.detach()


def _ends_with_cr(name: str) -> InputError:
    return InputError(f"{name} ends its lines with CR alone. Save it with LF or CRLF.")


def unknown_encoding(encoding: str) -> InputError:
    return InputError(f"Unknown --encoding {encoding!r}. Use a name such as utf-16 or cp1252.")


def undecodable(name: str, line: int, encoding: str | None) -> InputError:
    if encoding is None:
        return InputError(f"{name}, line {line}: this is not UTF-8 text. Save the file as UTF-8.")
    return EncodingError(
        f"{name}, line {line}: this is not {encoding.upper()} text. Save the file as UTF-8, or "
        "name its encoding with --encoding (such as cp1252 or utf-16)."
    )
