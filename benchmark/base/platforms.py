"""The operating systems that we run on."""

import sys

from damt_bench.base.errors import InputError


def refuse_windows() -> None:
    """Refuse to run on Windows, which lacks POSIX's file locks and process groups."""
    if sys.platform == "win32":
        raise InputError("damt-bench does not run on Windows itself. Install and run it in WSL.")
