"""The check that a stored file is in a version of its format that this release can read."""

from pathlib import Path

from damt_bench.base.errors import InputError


def readable_version(path: Path, version: object, newest: int) -> int:
    """Return the version that a file states. Every version from 1 to the newest can be read."""
    if type(version) is not int or version < 1:
        raise InputError(
            f"{path} has format_version {version!r}, which no damt-bench writes. "
            "Restore the file from a copy, or make it anew."
        )
    if version > newest:
        raise InputError(
            f"{path} was written by a newer damt-bench: it has format_version {version}, and "
            f"this one reads up to {newest}. Upgrade damt-bench."
        )
    return version
