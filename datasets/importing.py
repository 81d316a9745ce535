"""Write a user's files into a suite folder: all of them, or nothing."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

from damt_bench.datasets import cleaning
from damt_bench.datasets.domain import HELD_OUT, announced
from damt_bench.datasets.errors import InputError
from damt_bench.datasets.languages import Pair
from damt_bench.datasets.readers.aligned import read_aligned
from damt_bench.datasets.readers.inputs import Input, by_target
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.suites import layout
from damt_bench.datasets.suites.layout import DomainFolder

_DOMAIN_NAME = re.compile(r"[^\W_]+([._-][^\W_]+)*")

IfPresent = Literal["refuse", "append", "replace"]


@dataclass(frozen=True)
class Written:
    """What one call added to one split."""

    target: str
    count: int
    dropped: Counter[str]


def import_domain(
    inputs: Sequence[Input], pair: Pair, suite: Path, domain: str, if_present: IfPresent
) -> tuple[Path, list[Written]]:
    """Add the inputs to a domain. Returns its folder, and what was written there."""
    folder = DomainFolder(_domain_path(suite, pair, domain), pair)
    targets = by_target(inputs)
    present = {target: _present(folder, target) for target in targets}
    _guard(list(chain(*present.values())), inputs, if_present)

    nearest = next(path for path in folder.path.absolute().parents if path.exists())
    with tempfile.TemporaryDirectory(prefix=".import-", dir=nearest) as scratch:
        staged, written, dropped = Path(scratch), [], folder.dropped()
        for target, group in targets.items():
            appending = if_present == "append" and bool(present[target])
            written.append(_stage(group, folder, staged, appending))
            before = Counter(dropped.get(target) if appending else {})
            dropped[target] = before + written[-1].dropped
        if any(dropped.values()) or (folder.path / layout.DROPPED_FILE).exists():
            (staged / layout.DROPPED_FILE).write_text(json.dumps(dropped, indent=1) + "\n")

        folder.path.mkdir(parents=True, exist_ok=True)
        if not (suite / layout.VERSION_FILE).exists():
            (suite / layout.VERSION_FILE).write_text(f"format_version = {layout.FORMAT_VERSION}\n")
        new = [path.replace(folder.path / path.name) for path in sorted(staged.iterdir())]
        for path in set(chain(*present.values())) - set(new):
            path.unlink()
    return folder.path, written


def _domain_path(suite: Path, pair: Pair, domain: str) -> Path:
    if not _DOMAIN_NAME.fullmatch(domain) or domain == "opus":
        raise InputError(
            f"{domain!r} cannot name a domain. Use letters and digits, joined by single dots, "
            "dashes or underscores, and not the word opus."
        )
    if not suite.exists():
        return suite / str(pair) / domain
    if not suite.is_dir():
        raise InputError(f"{suite} is a file. Give --to a folder.")
    layout.check_version(suite)
    folders = layout.pair_folders(suite)
    known = [folders[way] / domain for way in (pair, pair.reversed()) if way in folders]
    return next(filter(Path.exists, known), known[0] if known else suite / str(pair) / domain)


def _file_names(target: str, pair: Pair) -> list[str]:
    if target not in layout.SPLITS:
        return [target]
    return [f"{target}.{ending}" for ending in (*pair.languages, "groups")]


def _present(folder: DomainFolder, target: str) -> list[Path]:
    return list(filter(None, map(folder.file, _file_names(target, folder.pair))))


def _guard(present: list[Path], inputs: Sequence[Input], if_present: IfPresent) -> None:
    for path in present:
        if any(path.samefile(read) for each in inputs for read in each.paths):
            raise InputError(f"{path} is an input, and would be written over. Give another --to.")
    if present and if_present == "refuse":
        raise InputError(
            f"{present[0]} already exists. Add to it with --append, write over it with "
            "--replace, or choose another --split or --domain."
        )


def _stage(inputs: Sequence[Input], folder: DomainFolder, staged: Path, append: bool) -> Written:
    target, pair = inputs[0].target, folder.pair
    dropped: Counter[str] = Counter()
    rows: Iterable[Row] = announced(chain.from_iterable(each.rows() for each in inputs))
    if language := inputs[0].language:
        lines = cleaning.usable_lines((row.source for row in rows), language, target, dropped)
        rows = (Row(line, "") for line in lines)
    elif target in HELD_OUT:
        rows = cleaning.normalised(rows, pair)
    else:
        rows = cleaning.usable_pairs(rows, pair, dropped)

    paths = [staged / name for name in _file_names(target, pair)]
    with ExitStack() as stack:
        files = [stack.enter_context(p.open("w", encoding="utf-8", newline="\n")) for p in paths]
        grouped, counts = False, [0, 0]
        for is_new, batch in enumerate((_earlier(folder, target) if append else (), rows)):
            for row in batch:
                counts[is_new] += 1
                grouped = grouped or bool(row.group)
                for file, cell in zip(files, row, strict=False):
                    file.write(f"{cell}\n")
    if not grouped and len(paths) > 1:
        paths[-1].unlink()
    for each in inputs:
        dropped += each.findings.skipped
    if not counts[True]:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        raise InputError(
            f"{inputs[0].paths[0]} has nothing usable for {target} ({reasons or 'it is empty'}). "
            "`damt-bench data inspect` shows how it is read."
        )
    return Written(target, counts[True], dropped)


def _earlier(folder: DomainFolder, target: str) -> Iterator[Row]:
    if target in layout.SPLITS and (files := folder.aligned(target)):
        yield from read_aligned(*files)
    elif path := folder.file(target):
        yield from (Row(line, "") for line in read_lines(path))
