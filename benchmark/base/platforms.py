"""The operating systems that we run on."""

import sys

from damt_bench.base.errors import InputError


def refuse_windows() -> None:
    """File locks and process groups are POSIX's."""
    if sys.platform == "win32":
        raise InputError("damt-bench does not run on Windows itself. Install and run it in WSL.")
