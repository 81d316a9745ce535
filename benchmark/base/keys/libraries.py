"""Telling an installed library, which is known by its version, from a user's own code."""

import functools
import importlib.metadata
import re
from pathlib import Path

from damt_bench.base.keys.source_reading import short_hash

MOST_FOLLOWED_FILES = 500
"""Reading the imports of a larger package would take seconds at each command."""
_COMPILED = re.compile(r"\.(so|pyd|dylib|dll)\b[\d.]*,")
_OUR_NAME = re.compile(r"damt[-_]bench", re.IGNORECASE)


def library_version(module: str, file: Path) -> str | None:
    """Return a library's version, or None for a user's own code, whose source is read instead."""
    depth = module.count(".") + (file.stem == "__init__")
    if depth >= len(file.parents):
        return None
    site = file.parents[depth]
    listed = f"\n{file.relative_to(site).as_posix()},"
    # Most are named after their module, which saves reading the others' records.
    likely = module.partition(".")[0].lower()
    for folder in sorted(_installed_in(site), key=lambda found: likely not in found.name.lower()):
        if listed in _record(folder):
            return _version(folder)
    return None


def forget_libraries() -> None:
    for cached in (_installed_in, _record, _version):
        cached.cache_clear()


@functools.cache
def _installed_in(site: Path) -> list[Path]:
    return sorted(site.glob("*.dist-info"))


@functools.cache
def _record(folder: Path) -> str:
    return "\n" + (importlib.metadata.PathDistribution(folder).read_text("RECORD") or "")


@functools.cache
def _version(folder: Path) -> str | None:
    distribution, record = importlib.metadata.PathDistribution(folder), _record(folder)

    def text(name: str) -> str:
        return distribution.read_text(name) or ""

    # Conda's packages name the folder that they were built in.
    from_no_index = bool(text("direct_url.json")) and text("INSTALLER").strip() != "conda"
    builds_on_us = _OUR_NAME.search(" ".join([text("entry_points.txt"), text("METADATA")]))
    if (from_no_index or builds_on_us) and record.count(".py,") <= MOST_FOLLOWED_FILES:
        return None
    if _COMPILED.search(record) and not from_no_index:  # Its files differ between systems.
        return distribution.version
    # It may have been rebuilt under the same number. Scripts, in `..`, name their Python's path.
    files = sorted(
        line
        for line in record.splitlines()
        if "sha256=" in line and not re.search(r"^\.\.|^bin/|\.dist-info/|\.pyc,", line)
    )
    return f"{distribution.version} ({short_hash(''.join(files).encode())[:8]})"
