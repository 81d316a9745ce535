"""Recognise the languages and the group among column names, keys and tags."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from damt_bench.datasets.errors import InputError
from damt_bench.datasets.languages import primary
from damt_bench.datasets.readers.rows import Options

_OTHER_NAMES = {
    "de": "deu ger german deutsch",
    "el": "ell gre greek ελληνικά",
    "en": "eng english englisch engleză αγγλικά",
    "es": "spa spanish español",
    "fr": "fra fre french français",
    "it": "ita italian italiano",
    "nl": "nld dut dutch nederlands",
    "pl": "pol polish polski",
    "pt": "por portuguese português",
    "ro": "ron rum romanian română",
    "ru": "rus russian русский",
    "zh": "zho chi chinese",
}
_CODES = {name: code for code, names in _OTHER_NAMES.items() for name in names.split()}
_SUBTAG = r"-(?:[a-z]{2}|\d{3}|latn|cyrl|hans|hant|arab|deva)"
_TAG = re.compile(
    rf"(?:(?:text|sentence)[- ])?([^\W\d]+?)((?:{_SUBTAG})*)(?:[- ](?:text|sentence)| \(.*\))?"
)
_ROLES = (("source", "src", "source-text"), ("target", "tgt", "trg", "target-text"))
# From the widest unit to the narrowest.
_GROUP_NAMES = [
    "group",
    "site",
    "website",
    "host",
    "url",
    "source-url",
    "src-url",
    "source-document",
    "document",
    "document-id",
    "doc",
    "doc-id",
    "docid",
    "file",
    "filename",
    "file-name",
]


def plain(label: str) -> str:
    return label.strip().casefold().replace("_", "-")


def matching(language: str, labels: Sequence[str]) -> list[int]:
    """The labels that name a language: exactly if any does, or else with or without a region."""
    wanted, exact, near = _parsed(language), [], []
    for index, label in enumerate(labels):
        code, region = _parsed(label)
        if (code, region) == wanted:
            exact.append(index)
        elif code == wanted[0] and not (region and wanted[1]):
            near.append(index)
    return exact or near


def is_language(label: str) -> bool:
    return _parsed(label)[0] in _OTHER_NAMES


def _parsed(label: str) -> tuple[str, str]:
    tag = _TAG.fullmatch(plain(label))
    return (_CODES.get(tag[1], tag[1]), tag[2]) if tag else (plain(label), "")


def language_positions(labels: Sequence[str], options: Options, place: str) -> list[int] | None:
    """Where the source and the target are, if both are there."""
    source, target = (matching(language, labels) for language in options.pair.languages)
    if primary(options.pair.source) == primary(options.pair.target) and source == target:
        return None
    return _single([source, target], labels, place, "Name the one you mean, as in en-US:pt-BR")


def side_positions(labels: Sequence[str], options: Options, place: str) -> list[int] | None:
    """Like `language_positions`, for columns and keys, which may also be named otherwise."""
    plain_labels = list(map(_key, labels))
    if options.columns:
        names: Sequence[Sequence[str]] = [[_key(column)] for column in options.columns]
    else:
        names = _ROLES
        found = [matching(language, labels) for language in options.pair.languages]
        if all(found) and found[0] != found[1]:
            return _single(found, labels, place, "Choose with --columns")
    found = [[i for i, label in enumerate(plain_labels) if label in each] for each in names]
    return _single(found, labels, place, "Rename one, or choose by number with --columns")


def _single(
    found: list[list[int]], labels: Sequence[str], place: str, cure: str
) -> list[int] | None:
    if not all(found):
        return None
    for positions in found:
        if len(positions) > 1:
            twins = " and ".join(repr(labels[position]) for position in positions)
            raise InputError(f"{place}: {twins} could be the same side. {cure}.")
    return [positions[0] for positions in found]


def group_position(labels: Sequence[str], options: Options) -> int | None:
    """The label that `--group-by` names, or else the first that usually names a group."""
    if options.group_by == "":
        return None
    plain_labels = list(map(_key, labels))
    if options.group_by is None:
        names = [*_GROUP_NAMES, *(f"{plain(code)}-url" for code in sorted(options.pair.languages))]
    else:
        names = [_key(options.group_by)]
    return next((plain_labels.index(name) for name in names if name in plain_labels), None)


def _key(label: str) -> str:
    return plain(label).removeprefix("x-").replace(" ", "-")


def missing_group(path: object, options: Options, labels: Sequence[str]) -> InputError:
    return InputError(
        f"{path} has nothing called {options.group_by!r} to group by. It has: "
        f"{', '.join(labels) or 'no names'}. Give --group-by one of those, 'file' or 'none'."
    )


def is_address(value: str) -> bool:
    return value.lower().startswith(("http://", "https://", "www."))


def group_of(value: str) -> str:
    """A web address stands for its site."""
    value = " ".join(value.split())
    if not is_address(value):
        return value
    try:
        host = urlsplit(value if "://" in value[:8] else f"//{value}").hostname
    except ValueError:
        return value
    return (host or value).removeprefix("www.")
