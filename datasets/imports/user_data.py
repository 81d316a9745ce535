"""Write a user's files into a suite folder: all of them, or nothing."""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Literal

from damt_bench.base.errors import InputError
from damt_bench.datasets.preparation import cleaning
from damt_bench.datasets.preparation.domain import GLOSSARY, HELD_OUT, announced
from damt_bench.datasets.preparation.screening import screened
from damt_bench.datasets.readers.glossaries import usable_entries
from damt_bench.datasets.readers.inputs import Input, by_target
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import Row, further_references
from damt_bench.datasets.suites import layout
from damt_bench.datasets.suites.changes import Change, changing, finish_change
from damt_bench.datasets.suites.layout import DomainFolder
from damt_bench.datasets.text.languages import Pair

_DOMAIN_NAME = re.compile(r"[^\W_]+([._-][^\W_]+)*")

IfPresent = Literal["refuse", "append", "replace"]


@dataclass(frozen=True)
class Written:
    """What one call added to one split."""

    target: str
    count: int
    dropped: Counter[str]


def import_domain(
    inputs: Sequence[Input],
    pair: Pair,
    suite: Path,
    domain: str,
    if_present: IfPresent,
    force: bool = False,
) -> tuple[Path, list[Written]]:
    """Add the inputs to one domain, and return its folder and what was written there."""
    return import_domains({domain: inputs}, pair, suite, if_present, force)[0]


def import_domains(
    domains: Mapping[str, Sequence[Input]],
    pair: Pair,
    suite: Path,
    if_present: IfPresent,
    force: bool = False,
) -> list[tuple[Path, list[Written]]]:
    """Add each domain's inputs, and return each one's folder and what was written there.

    Without `force`, text that is clearly not what it claims to be is refused.
    """
    finish_change(suite)
    for name, inputs in domains.items():
        guarded_folder(inputs, pair, suite, name, if_present)
    nearest = next(path for path in (suite, *suite.absolute().parents) if path.exists())
    with ExitStack() as stack:
        # The inputs are read first, so that a bad one leaves nothing, and nobody waits for it.
        spools: dict[str, list[tuple[Written, IO[str]]]] = {name: [] for name in domains}
        for name, inputs in domains.items():
            for group in by_target(inputs).values():
                spool = stack.enter_context(
                    tempfile.TemporaryFile("w+", encoding="utf-8", newline="\n", dir=nearest)
                )
                spools[name].append((_read(group, pair, spool, force), spool))
        suite.mkdir(parents=True, exist_ok=True)
        change = stack.enter_context(changing(suite))
        results = []
        for name, inputs in domains.items():
            # Another import may have come in between.
            folder = guarded_folder(inputs, pair, suite, name, if_present)
            _stage_domain(spools[name], folder, if_present, change)
            _mark_leftovers(inputs, folder, if_present, change)
            results.append((folder.path, [written for written, _ in spools[name]]))
        if not (version := suite / layout.VERSION_FILE).exists():
            change.staged(version).write_text(f"format_version = {layout.FORMAT_VERSION}\n")
    return results


def _stage_domain(
    spools: Sequence[tuple[Written, IO[str]]],
    folder: DomainFolder,
    if_present: IfPresent,
    change: Change,
) -> None:
    dropped, counts = folder.dropped(), folder.path / layout.DROPPED_FILE
    for written, spool in spools:
        appending = if_present == "append" and bool(_present(folder, written.target))
        earlier = _earlier(folder, written.target) if appending else ()
        _stage(chain(earlier, _spooled(spool)), folder, written.target, change)
        before = Counter(dropped.get(written.target) if appending else {})
        dropped[written.target] = before + written.dropped
    if any(dropped.values()) or counts.exists():
        change.staged(counts).write_text(json.dumps(dropped, indent=1) + "\n")


def _mark_leftovers(
    inputs: Sequence[Input], folder: DomainFolder, if_present: IfPresent, change: Change
) -> None:
    """Mark the mono files as an alignment's leftovers, until all of them are replaced."""
    mark, names = folder.path / layout.LEFTOVERS_FILE, {each.target for each in inputs}
    present = set(filter(folder.file, (f"mono.{code}" for code in folder.pair.languages)))
    if any(each.is_leftovers for each in inputs):
        change.staged(mark).write_text(layout.LEFTOVERS_NOTE)
    elif mark.exists() and present <= (names if if_present == "replace" else set()):
        change.remove(mark)


def domain_path(suite: Path, pair: Pair, domain: str) -> Path:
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
    if target not in layout.IN_PAIRS:
        return [target]
    return [f"{target}.{ending}" for ending in (*pair.languages, "groups")]


def _present(folder: DomainFolder, target: str) -> list[Path]:
    further = folder.further(target) if target in HELD_OUT else []
    return [*filter(None, map(folder.file, _file_names(target, folder.pair))), *chain(*further)]


def guarded_folder(
    inputs: Sequence[Input], pair: Pair, suite: Path, domain: str, if_present: IfPresent
) -> DomainFolder:
    """Return the domain's folder, or refuse inputs that may not be written there."""
    folder = DomainFolder(domain_path(suite, pair, domain), pair)
    present = [path for target in by_target(inputs) for path in _present(folder, target)]
    for path in present:
        if any(path.samefile(read) for each in inputs for read in each.paths):
            raise InputError(f"{path} is an input, and would be written over. Give another --to.")
    if present and if_present == "refuse":
        raise InputError(
            f"{present[0]} already exists. Add to it with --append, write over it with "
            "--replace, or choose another --split or --domain."
        )
    return folder


def _read(inputs: Sequence[Input], pair: Pair, spool: IO[str], force: bool) -> Written:
    """Write the usable rows to the spool, a line for each cell."""
    target = inputs[0].target
    dropped: Counter[str] = Counter()
    rows: Iterable[Row] = announced(screened(inputs, pair, force))
    if language := inputs[0].language:
        lines = cleaning.usable_lines((row.source for row in rows), language, target, dropped)
        rows = (Row(line, "") for line in lines)
    elif target == GLOSSARY:
        rows = usable_entries(rows, pair, dropped)
    elif target in HELD_OUT:
        rows = cleaning.normalised(rows, pair)
    else:
        rows = cleaning.usable_pairs(rows, pair, dropped)
    count = 0
    for source, translation, group, further in rows:
        others = json.dumps(further) if target in HELD_OUT and any(further) else ""
        spool.write(f"{source}\n{translation}\n{' '.join(group.splitlines())}\n{others}\n")
        count += 1
    for each in inputs:
        dropped += each.findings.skipped
    if not count:
        reasons = ", ".join(f"{n:,} {reason}" for reason, n in dropped.items())
        raise InputError(
            f"{inputs[0].paths[0]} has nothing usable for {target} ({reasons or 'it is empty'}). "
            "`damt-bench data inspect` shows how it is read."
        )
    return Written(target, count, dropped)


def _spooled(spool: IO[str]) -> Iterator[Row]:
    spool.seek(0)
    cells = (line[:-1] for line in spool)
    for source, translation, group, others in zip(*[cells] * 4, strict=True):
        row = Row(source, translation, group)
        yield row._replace(further=json.loads(others)) if others else row


def _stage(rows: Iterable[Row], folder: DomainFolder, target: str, change: Change) -> None:
    paths = [change.staged(folder.path / name) for name in _file_names(target, folder.pair)]
    further: list[Path] = []
    if target in HELD_OUT:
        rows = list(rows)
        further = list(_stage_references(rows, folder, target, change))
    with ExitStack() as stack:
        files = [stack.enter_context(p.open("w", encoding="utf-8", newline="\n")) for p in paths]
        grouped = False
        for row in rows:
            grouped = grouped or bool(row.group)
            for file, cell in zip(files, row, strict=False):
                file.write(f"{cell}\n")
    if not grouped and len(paths) > 1:
        paths.pop().unlink()
    for path in _present(folder, target):
        if path.name not in (new.name for new in (*paths, *further)):
            change.remove(path)


def _stage_references(
    rows: Sequence[Row], folder: DomainFolder, split: str, change: Change
) -> Iterator[Path]:
    for side, language in enumerate(folder.pair.languages):
        for number, lines in enumerate(further_references(rows, side), 2):
            path = change.staged(folder.path / layout.reference_name(split, number, language))
            path.write_text("".join(f"{line}\n" for line in lines), "utf-8", newline="\n")
            yield path


def _earlier(folder: DomainFolder, target: str) -> Iterator[Row]:
    if target in layout.IN_PAIRS:
        yield from folder.rows(target)
    elif path := folder.file(target):
        yield from (Row(line, "") for line in read_lines(path))
