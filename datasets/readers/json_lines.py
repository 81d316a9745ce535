"""JSON Lines: an object a line, flat or nested as in `{"translation": {"de": ..., "en": ...}}`."""

import functools
import json
from collections.abc import Iterator
from pathlib import Path

from damt_bench.datasets.errors import InputError
from damt_bench.datasets.readers import labels
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import Findings, Options, Row

# A number that stands for a sentence keeps its spelling.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def read_json_lines(path: Path, options: Options, findings: Findings) -> Iterator[Row]:
    keys_seen: dict[str, None] = {}

    @functools.lru_cache(maxsize=256)
    def positions(keys: tuple[str, ...]) -> tuple[list[int] | None, int | None]:
        keys_seen.update(dict.fromkeys(keys if len(keys_seen) < 30 else ()))
        sides = labels.side_positions(keys, options, str(path))
        group = labels.group_position(keys, options)
        if sides:
            source, target = (keys[side] for side in sides)
            findings.note(
                f"key {source!r} is {options.pair.source}, {target!r} is {options.pair.target}"
            )
            if group is not None:
                findings.note(f"grouped by key {keys[group]!r}")
        return sides, group

    paired = grouped = False
    for number, line in enumerate(read_lines(path, options.encoding or "utf-8"), 1):
        if not line.strip():
            continue
        fields = _fields(line, path, number)
        sides, group = positions(tuple(key for key, _ in fields))
        if sides is None:
            findings.skipped["lacks a language"] += 1
            continue
        paired, grouped = True, grouped or group is not None
        source, target = (_text(*fields[side], path, number) for side in sides)
        name = "" if group is None else _text(*fields[group], path, number)
        yield Row(source, target, labels.group_of(name))
    if not paired:
        wanted = " and ".join(options.columns or options.pair.languages)
        raise InputError(
            f"{path}: no line has keys for {wanted}. Keys found: "
            f"{', '.join(keys_seen) or 'none'}. Choose with --columns KEY,KEY."
        )
    if options.group_by and not grouped:
        raise labels.missing_group(path, options, list(keys_seen))


def _fields(line: str, path: Path, number: int) -> list[tuple[str, object]]:
    try:
        record = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        problem = f"{error.msg} at column {error.colno}"
    except RecursionError:
        problem = "nested too deeply"
    else:
        if isinstance(record, dict):
            nested = (v.items() if isinstance(v, dict) else [(k, v)] for k, v in record.items())
            return [field for fields in nested for field in fields]
        problem = "another kind of value"
    raise InputError(
        f"{path}, line {number}: not a JSON object ({problem}). Write one whole object a line."
    )


def _text(key: str, value: object, path: Path, number: int) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise InputError(f"{path}, line {number}: {key!r} must be a string, not {value!r:.60}.")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{path}, line {number}: {key!r} holds half of a surrogate pair. Repair its \\u escape."
        ) from None
    return value
