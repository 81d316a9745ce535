"""Line-aligned files."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout.labels import group_of
from damt_bench.datasets.readers.lines import read_lines, without_surplus_blanks
from damt_bench.datasets.readers.rows import Row

FurtherFiles = Sequence[Sequence[Path]]
"""For each side, the files of its further references."""


def read_aligned(
    source: Path, target: Path, groups: Path | None = None, encoding: str = "utf-8"
) -> Iterator[Row]:
    """Pair line N of one file with line N of the other, and with its group if a file gives one."""
    paths = [source, target] if groups is None else [source, target, groups]
    files = [read_lines(path, encoding) for path in paths]
    return align(list(map(str, paths)), [*files[:2], *(map(group_of, file) for file in files[2:])])


def with_further(
    rows: Iterator[Row], name: Path, further: FurtherFiles, encoding: str = "utf-8"
) -> Iterator[Row]:
    """Add each side's further references to the rows of the file called `name`."""
    paths = [*further[0], *further[1]]
    if not paths:
        yield from rows
        return
    listed = list(rows)
    columns = [list(read_lines(path, encoding)) for path in paths]
    while len(listed) > min(map(len, columns)) and not any(map(str.strip, listed[-1][:2])):
        listed.pop()
    for path, lines in zip(paths, columns, strict=True):
        if len(without_surplus_blanks(lines, len(listed))) != len(listed):
            raise InputError(
                f"{name} has {len(listed)} lines and {path} has {len(lines)}. A further reference "
                "needs a line for each sentence: leave it blank where there is none."
            )
    for row, versions in zip(listed, zip(*columns, strict=False), strict=False):
        sides = versions[: len(further[0])], versions[len(further[0]) :]
        yield row._replace(further=sides)


def align(names: Sequence[str], files: Sequence[Iterator[str]]) -> Iterator[Row]:
    rows = zip_longest(*files)
    for paired, lines in enumerate(rows):
        if None not in lines:
            yield Row(lines[0], lines[1], lines[2] if len(lines) > 2 else "")
            continue
        # Blank lines that an editor left at the end shift nothing.
        counts, blank = [paired] * len(files), True
        for surplus in chain([lines], rows):
            counts = [n + (line is not None) for n, line in zip(counts, surplus, strict=True)]
            blank = blank and not any(line and line.strip() for line in surplus)
        if not blank:
            lengths = (f"{name} has {n} lines" for name, n in zip(names, counts, strict=True))
            raise InputError(
                f"{' and '.join(lengths)}. Aligned files need the same number of lines: "
                "restore the missing ones, or export the files again."
            )
