"""The pairs of a translation memory, read whole from a user's file."""

import logging
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.white_space import normalised_in_layout


def read_memory(path: Path, pair: Pair) -> list[tuple[str, str]]:
    """Return every approved pair of the file, with its tags. Nothing is cleaned or held out."""
    from damt_bench.datasets.readers.formats.known_formats import READERS, format_of
    from damt_bench.datasets.readers.rows import Findings, ReadingOptions

    if not path.is_file():
        raise InputError(f"--memory {path} is not a file. Give each file its own --memory.")
    if (read := READERS.get(format_of(path) or "")) is None:
        raise InputError(
            f"--memory {path} does not hold both languages in a format that is read. Export the "
            "memory as TMX, XLIFF, PO, TSV, CSV or xlsx."
        )
    findings = Findings()
    rows = read(path, ReadingOptions(pair, keep_tags=True), findings)
    pairs = [
        (
            normalised_in_layout(row.source, pair.source),
            normalised_in_layout(row.target, pair.target),
        )
        for row in rows
        if row.source.strip() and row.target.strip()
    ]
    for doubt in findings.doubts:
        if doubt.refuses:
            raise InputError(f"{path}: {doubt.message}")
        logging.getLogger("damt_bench").warning("%s: %s", path, doubt.message)
    skipped = ", ".join(f"{reason}: {count:,}" for reason, count in (+findings.skipped).items())
    if not pairs:
        cause = f" (left out: {skipped})" if skipped else ""
        raise InputError(f"{path} has no approved pair for {pair}{cause}. Give another memory.")
    if skipped:
        logging.getLogger("damt_bench").warning("Left out of the memory %s: %s.", path, skipped)
    return pairs
