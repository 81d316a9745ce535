"""Line-aligned files."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from damt_bench.datasets.errors import InputError
from damt_bench.datasets.readers.labels import group_of
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import Row


def read_aligned(
    source: Path, target: Path, groups: Path | None = None, encoding: str = "utf-8"
) -> Iterator[Row]:
    """Pair line N of one file with line N of the other, and with its group if a file gives one."""
    paths = [source, target] if groups is None else [source, target, groups]
    files = [read_lines(path, encoding) for path in paths]
    return align(list(map(str, paths)), [*files[:2], *(map(group_of, file) for file in files[2:])])


def align(names: Sequence[str], files: Sequence[Iterator[str]]) -> Iterator[Row]:
    rows = zip_longest(*files)
    for paired, lines in enumerate(rows):
        if None not in lines:
            yield Row(*lines)
            continue
        # Blank lines that an editor left at the end shift nothing.
        counts, blank = [paired] * len(files), True
        for surplus in chain([lines], rows):
            counts = [count + (it is not None) for count, it in zip(counts, surplus, strict=True)]
            blank = blank and not any(line and line.strip() for line in surplus)
        if not blank:
            lengths = (f"{name} has {n} lines" for name, n in zip(names, counts, strict=True))
            raise InputError(
                f"{' and '.join(lengths)}. Aligned files need the same number of lines: "
                "restore the missing ones, or export the files again."
            )
