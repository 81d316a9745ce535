"""Lines of a text file, plain or compressed."""

import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from damt_bench.datasets.errors import InputError

MAX_LINE_CHARACTERS = 1_000_000
COMPRESSIONS = (".gz", ".xz")


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Each line without its LF or CRLF. Nothing but LF ends a line."""
    with open_bytes(path) as stream:
        yield from decode_lines(stream, str(path), encoding)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, unpacked if its name ends in .gz or .xz."""
    opener = {".gz": gzip.open, ".xz": lzma.open}.get(path.suffix.lower(), open)
    try:
        with opener(path, "rb") as stream:  # type: ignore[operator]
            yield cast(IO[bytes], stream)
    except (gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InputError(f"{path} cannot be unpacked ({error}). Use an intact copy.") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def decode_lines(stream: IO[bytes], name: str, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of an open binary stream, which messages call `name`."""
    try:
        text = io.TextIOWrapper(stream, encoding, newline="\n")
    except LookupError:
        raise InputError(
            f"Unknown --encoding {encoding!r}. Use a name such as utf-8, utf-16 or cp1252."
        ) from None
    number = 0
    try:
        while line := text.readline(MAX_LINE_CHARACTERS + 3):
            number += 1
            if number == 1:
                line = line.removeprefix("\ufeff")
                if "\0" in line:
                    raise _undecodable(name, 1, encoding)
                if not line:
                    return
            line = line.removesuffix("\n").removesuffix("\r")
            if len(line) > MAX_LINE_CHARACTERS:
                raise InputError(
                    f"{name}, line {number}: more than {MAX_LINE_CHARACTERS:,} characters. "
                    "Give one sentence a line, each ended by a line feed."
                )
            yield line
    except UnicodeDecodeError as error:
        number += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        raise _undecodable(name, number + 1, encoding) from None
    except UnicodeError:
        raise _undecodable(name, number + 1, encoding) from None
    finally:
        if not text.closed:
            text.detach()


def _undecodable(name: str, line: int, encoding: str) -> InputError:
    return InputError(
        f"{name}, line {line}: this is not {encoding.upper()} text. Save the file as UTF-8, or "
        "name its encoding with --encoding (such as cp1252 or utf-16)."
    )
