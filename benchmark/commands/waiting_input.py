"""Input that says when it is about to wait, so that what has come can be answered first."""

import io
import select
import time
from collections.abc import Callable
from typing import IO, Any

# A file sent through a pipe comes in bursts, and should be batched as the file itself is.
_GAP_SECONDS = 0.05
_GATHERING_SECONDS = 1.0
_BUFFER_BYTES = 1 << 16


class _Watched(io.RawIOBase):
    def __init__(self, descriptor: int, before_waiting: Callable[[], None]) -> None:
        self._file = io.FileIO(descriptor, closefd=False)
        self._before_waiting, self._since = before_waiting, time.monotonic()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        gathering = time.monotonic() - self._since < _GATHERING_SECONDS
        if not select.select([self._file], [], [], _GAP_SECONDS if gathering else 0)[0]:
            self._before_waiting()
            select.select([self._file], [], [])
            self._since = time.monotonic()
        return self._file.readinto(buffer)


def watched(stream: IO[bytes], before_waiting: Callable[[], None]) -> io.BufferedReader:
    """Return the same bytes. A pipe or terminal calls `before_waiting` when it has none to give."""
    raw: Any = stream if stream.seekable() else _Watched(stream.fileno(), before_waiting)
    return io.BufferedReader(raw, _BUFFER_BYTES)
