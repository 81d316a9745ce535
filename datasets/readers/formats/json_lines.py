"""JSON Lines: an object a line, flat or nested as in `{"translation": {"de": ..., "en": ...}}`."""

import json
from collections.abc import Iterator
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout.records import Record, read_records
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row

# A number that stands for a sentence keeps its spelling.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def read_json_lines(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    lines = enumerate(read_lines(path, options.encoding or "utf-8"), 1)
    records = ((number, _record(line, path, number)) for number, line in lines if line.strip())
    return read_records(records, path, options, findings, "line")


def _record(line: str, path: Path, number: int) -> Record:
    try:
        record = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        problem = f"{error.msg} at column {error.colno}"
    except RecursionError:
        problem = "nested too deeply"
    else:
        if isinstance(record, dict):
            return record
        problem = "another kind of value"
    raise InputError(
        f"{path}, line {number}: not a JSON object ({problem}). Write one whole object a line."
    )
