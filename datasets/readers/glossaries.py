"""A glossary's entries, from any format of pairs."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.known_formats import READERS, format_of
from damt_bench.datasets.readers.layout.headings import heading
from damt_bench.datasets.readers.layout.language_names import is_language, named
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import normalise

MOST_TERM_CHARACTERS = 200


def usable_entries(rows: Iterable[Row], pair: Pair, dropped: Counter[str]) -> Iterator[Row]:
    """Yield entries in normal form, the preferred ones first, and count others in `dropped`."""
    seen = set()
    for row in sorted(rows, key=lambda row: -getattr(row, "preferred_terms", 0)):
        entry = normalise(row.source, pair.source), normalise(row.target, pair.target)
        if not all(entry):
            dropped["glossary entry with an empty side"] += 1
        elif max(map(len, entry)) > MOST_TERM_CHARACTERS:
            dropped[f"glossary entry of over {MOST_TERM_CHARACTERS} characters"] += 1
        elif entry in seen:
            dropped["duplicate glossary entry"] += 1
        else:
            seen.add(entry)
            yield Row(*entry)


def read_glossary(
    path: Path, pair: Pair | None, encoding: str | None, findings: Findings
) -> list[tuple[str, str]]:
    """Return a file's entries. Without a pair, a table's first column holds the source terms."""
    if not path.is_file():
        raise InputError(f"The glossary {path} is not there, or is no file.")
    form = format_of(path)
    form = "tsv" if form in (None, "text") else form
    if form not in READERS:
        raise InputError(f"{path} is no glossary that can be read. Give CSV, TSV, xlsx or TBX.")
    if pair is None and form not in ("csv", "tsv"):
        raise InputError(f"Say which languages of {path} are meant, with --pair.")
    pair = pair or _pair_in_header(path, encoding)
    rows = READERS[form](path, ReadingOptions(pair, encoding, split="glossary"), findings)
    return [(row.source, row.target) for row in usable_entries(rows, pair, findings.skipped)]


def _pair_in_header(path: Path, encoding: str | None) -> Pair:
    cells = re.split("[\t,;]", next(iter(read_lines(path, encoding or "utf-8")), ""))
    spelled = (heading(cell.strip('" ')).language or "" for cell in cells)
    codes = list({name.language: 0 for name in map(named, filter(is_language, spelled)) if name})
    if len(codes) > 2:
        raise InputError(f"Say which languages of {path} are meant, with --pair.")
    return Pair(*codes) if len(codes) == 2 else Pair("und", "mul")
