"""A suite from lists, frames or Hugging Face data sets."""

import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import Any

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.datasets.text.languages import Pair

NAME = "in-memory"
_SPLITS = {"train": "train", "dev": "dev", "validation": "dev", "val": "dev", "test": "test"}
_TEXTS = ("mono", "extra")

Domains = Mapping[str, Mapping[str, Any]]
"""Each domain's pairs by split, and its `mono` and `extra` lines by language."""


def write_suite(domains: Domains, pair: Pair, scratch: Path) -> Path:
    """Write the data as a suite folder, which is then cleaned and split like any other."""
    shape = 'Give data={"DOMAIN": {"train": pairs, "test": pairs, "mono": {"LANGUAGE": lines}}}.'
    if not isinstance(domains, Mapping) or not domains:
        raise InputError(f"data is no mapping of domains. {shape}")
    for domain, splits in domains.items():
        if not re.fullmatch(r"\w[\w.-]*", str(domain)):
            raise InputError(f"{domain!r} cannot name a domain. Use letters, digits, - and _.")
        if not isinstance(splits, Mapping):
            splits = {"train": splits}
        (folder := scratch / NAME / str(pair) / domain).mkdir(parents=True)
        for split, given in splits.items():
            place = f"data[{domain!r}][{split!r}]"
            if split in _SPLITS:
                pairs = list(_pairs(given, pair, place))
                texts = {
                    name: [row[side] for row in pairs] for side, name in enumerate(pair.languages)
                }
            elif split not in _TEXTS:
                raise unknown_name(f"split of {domain}:", str(split), [*_SPLITS, *_TEXTS])
            elif not (isinstance(given, Mapping) and given.keys() <= set(pair.languages)):
                raise InputError(
                    f"{place} must map {' or '.join(pair.languages)} to lines. {shape}"
                )
            else:
                texts = {name: list(_rows(lines, place)) for name, lines in given.items()}
            for language, lines in texts.items():
                if (path := folder / f"{_SPLITS.get(split, split)}.{language}").exists():
                    raise InputError(f"{domain} has two dev sets. Give one of them.")
                checked = (_line(line, place, number) for number, line in enumerate(lines))
                path.write_text("".join(f"{line}\n" for line in checked), "utf-8")
    return scratch / NAME


def _rows(given: Any, place: str) -> Iterable[Any]:
    if hasattr(given, "columns") and hasattr(given, "to_dict"):  # A frame of pandas.
        return list(given.to_dict("records"))
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(f"{place} is of type {type(given).__name__}. Give a list or a frame.")
    if isinstance(given, Mapping):  # Columns.
        if len({len(column) for column in given.values()}) > 1:
            raise InputError(f"The columns of {place} differ in length, so they cannot be paired.")
        return (dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True))
    return given


def _pairs(given: Any, pair: Pair, place: str) -> Iterator[tuple[Any, Any]]:
    for number, row in enumerate(_rows(given, place)):
        if isinstance(row, Mapping):
            row = row.get("translation", row)
            names = (pair.languages, ("source", "target"), (0, 1))
            keys = next((keys for keys in names if set(keys) <= row.keys()), None)
            if keys is None:
                raise InputError(
                    f"{place}, row {number}, has {', '.join(map(str, row))}. Name two columns "
                    f"{' and '.join(pair.languages)}, or source and target."
                )
            yield row[keys[0]], row[keys[1]]
        elif isinstance(row, str) or not isinstance(row, Sized) or len(row) != 2:
            raise InputError(f"{place}, row {number}: {reprlib.repr(row)} is no pair of sentences.")
        else:
            yield row[0], row[1]  # type: ignore[index]


def _line(line: Any, place: str, number: int) -> str:
    if not isinstance(line, str):
        raise InputError(
            f"{place}, row {number}: {reprlib.repr(line)} is no string. Drop the row, or fill it."
        )
    return " ".join(line.splitlines())
