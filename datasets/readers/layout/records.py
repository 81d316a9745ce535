"""Records with keys, from JSON Lines or Parquet: flat, or with the sides one level down."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.layout.headings import heading
from damt_bench.datasets.readers.layout.language_names import is_language
from damt_bench.datasets.readers.layout.row_maker import RowMaker
from damt_bench.datasets.readers.layout.sides import find_sides, names_a_side
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row

Record = Mapping[str, object]
_Key = tuple[str, str]
"""The key of the enclosing object, or "" at the top, and a key."""
_ABOUT_THE_RECORD = ("meta", "metadata", "info")
_SHOWN_KEYS = 30


def read_records(
    records: Iterable[tuple[int, Record]],
    path: Path,
    options: ReadingOptions,
    findings: Findings,
    unit: str,
) -> Iterator[Row]:
    keys_seen: dict[str, None] = {}
    makers: dict[tuple[str, ...], RowMaker] = {}

    @functools.lru_cache(maxsize=256)
    def layout(keys: tuple[_Key, ...]) -> tuple[RowMaker, list[int]] | None:
        if len(keys_seen) < _SHOWN_KEYS:
            keys_seen.update(dict.fromkeys(key for _, key in keys))
        for scope in _scopes(keys, options):
            names = tuple(scope.values())
            if names not in makers and (sides := find_sides(names, options, str(path))):
                makers[names] = RowMaker(names, sides, options, findings, path, "key")
            if names in makers:
                return makers[names], list(scope)
        return None

    def cell(position: int) -> str:
        value = values[fields[position]]
        if isinstance(value, str) and value.isascii():
            return value
        if isinstance(value, str) or position in maker.sides.positions or options.group_by:
            return _text(value, f"{path}, {unit} {number}: {maker.names[position]!r}")
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return str(value) if isinstance(value, bool) else ""

    for number, record in records:  # noqa: B007
        keys, values = _flattened(record)
        if not (found := layout(keys)):
            findings.skipped["lacks a language"] += 1
            continue
        maker, fields = found
        yield from maker.rows(cell)
    if not makers:
        is_for_others = sum(map(is_language, keys_seen)) > 1 and not options.columns
        wanted = " and ".join(options.columns or options.pair.languages)
        raise (labels.OtherPairError if is_for_others else labels.NoSidesError)(
            f"{path}: no {unit} has keys for {wanted}. Keys found: "
            f"{', '.join(keys_seen) or 'none'}. Choose with --columns KEY,KEY."
        )
    if all(maker.group is None for maker in makers.values()):
        labels.check_group(path, options, *keys_seen)


def _flattened(record: Record) -> tuple[tuple[_Key, ...], list[object]]:
    keys: list[_Key] = []
    values: list[object] = []
    for key, value in record.items():
        if isinstance(value, dict):
            keys += [(key, inner) for inner in value]
            values += value.values()
        else:
            keys.append(("", key))
            values.append(value)
    return tuple(keys), values


def _scopes(keys: Sequence[_Key], options: ReadingOptions) -> Iterator[dict[int, str]]:
    """Yield the sets of fields in which to seek the sides, with the names that they go by.

    An object such as a glossary may have any word for a key, so its keys name nothing unless
    the sides are among them.
    """
    asked = {labels.as_key(name) for name in (*(options.columns or ()), options.group_by or "")}
    top = {}
    for index, (parent, key) in enumerate(keys):
        if labels.as_key(f"{parent}.{key}") in asked:
            top[index] = f"{parent}.{key}"
        elif not parent or parent.lower() in _ABOUT_THE_RECORD or labels.as_key(key) in asked:
            top[index] = key
        # An example is {"source": {"lang": "en", "text": ...}}.
        elif names_a_side(parent, options.pair) and _is_about_a_side(key):
            top[index] = f"{parent} {key}"
    inner = {
        parent: {i: key for i, (each, key) in enumerate(keys) if each == parent and i not in top}
        for parent in dict.fromkeys(parent for parent, _ in keys if parent)
    }
    # Beside Hugging Face's `translation`, an `id` is a number and a `source` is a corpus.
    others = {
        index: name
        for index, name in top.items()
        if labels.as_key(name) in asked or not names_a_side(name, options.pair)
    }
    if "translation" in inner:
        yield others | inner.pop("translation")
    yield top
    if not any(heading(name).language and is_language(name) for name in top.values()):
        yield from (others | fields for fields in inner.values())


def _is_about_a_side(key: str) -> bool:
    found = heading(key)
    return found.holds is not None and found.role is None and not found.language


def _text(value: object, place: str) -> str:
    if not isinstance(value, str | bytes | None):
        raise InputError(f"{place} must be a string, not {value!r:.60}.")
    try:
        return (value.encode() if isinstance(value, str) else value or b"").decode()
    except UnicodeError:
        problem = (
            "half of a surrogate pair" if isinstance(value, str) else "bytes that are no UTF-8"
        )
        raise InputError(f"{place} holds {problem}. Repair it, or remove the row.") from None
