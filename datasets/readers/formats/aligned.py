"""Line-aligned files."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout.labels import group_of
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import Row


def read_aligned(
    source: Path,
    target: Path,
    groups: Path | None = None,
    encoding: str = "utf-8",
    further: Sequence[Sequence[Path]] = ((), ()),
) -> Iterator[Row]:
    """Pair line N of two files, with that of their groups and of each side's further references."""
    paths = [source, target, *further[0], *further[1], *filter(None, [groups])]
    middle, end = 2 + len(further[0]), 2 + len(further[0]) + len(further[1])
    for lines in align(list(map(str, paths)), [read_lines(path, encoding) for path in paths]):
        group = group_of(lines[-1]) if groups else ""
        yield Row(lines[0], lines[1], group, (lines[2:middle], lines[middle:end]))


def align(names: Sequence[str], files: Sequence[Iterator[str]]) -> Iterator[tuple[str, ...]]:
    rows = zip_longest(*files)
    for paired, lines in enumerate(rows):
        if None not in lines:
            yield lines
            continue
        # Blank lines that an editor left at the end shift nothing.
        counts, blank = [paired] * len(files), True
        for surplus in chain([lines], rows):
            counts = [n + (line is not None) for n, line in zip(counts, surplus, strict=True)]
            blank = blank and not any(line and line.strip() for line in surplus)
        if not blank:
            lengths = (f"{name} has {n} lines" for name, n in zip(names, counts, strict=True))
            raise InputError(
                f"{' and '.join(lengths)}. Aligned files need the same number of lines: restore "
                "the missing ones, or leave a further reference blank where there is none."
            )
