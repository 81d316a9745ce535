"""Line-aligned files."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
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
    for paired, lines in enumerate(zip_longest(*files)):
        if None in lines:
            counts = (
                f"{name} has {paired + (line is not None) + sum(1 for _ in rest)} lines"
                for name, line, rest in zip(names, lines, files, strict=True)
            )
            raise InputError(
                f"{' and '.join(counts)}. Aligned files need the same number of lines: "
                "restore the missing ones, or export the files again."
            )
        yield Row(*lines)
