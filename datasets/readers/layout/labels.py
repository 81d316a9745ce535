"""Recognise the languages and the group among the tags, properties and column names of a file."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout.language_names import is_language as is_language
from damt_bench.datasets.readers.layout.language_names import matching as matching
from damt_bench.datasets.readers.layout.language_names import named
from damt_bench.datasets.readers.layout.language_names import plain as plain
from damt_bench.datasets.readers.rows import ReadingOptions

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


def language_positions(
    labels: Sequence[str], options: ReadingOptions, place: str
) -> list[int] | None:
    """Where the source and the target are, if both are there."""
    found = [matching(language, labels) for language in options.pair.languages]
    if found[0] == found[1]:
        return None
    cure = "Name the one you mean in --pair, as in en-US:pt-BR or en:zh-Hant"
    positions = single_positions(found, labels, place, cure)
    for language, position in zip(options.pair.languages, positions or (), strict=False):
        hold_to_one_script(language, labels[position], options, place)
    return positions


def hold_to_one_script(language: str, label: str, options: ReadingOptions, place: str) -> None:
    """Refuse to take `label` for `language` if a label of another script has been taken for it."""
    if not (found := named(label)) or not (script := found.usual_script):
        return
    first_script, first = options.scripts_met.setdefault(language, (script, f"{label!r} ({place})"))
    if script != first_script:
        raise InputError(
            f"{first} and {label!r} ({place}) are written in different scripts, which are never "
            f"merged. Say which you want in --pair, as {found.language}-{first_script} or "
            f"{found.language}-{script} with a colon before or after it, or give only its files."
        )


def single_positions(
    found: list[list[int]], labels: Sequence[str], place: str, cure: str
) -> list[int] | None:
    if not all(found):
        return None
    for positions in found:
        if len(positions) > 1:
            twins = " and ".join(repr(labels[position]) for position in positions)
            raise InputError(f"{place}: {twins} could be the same side. {cure}.")
    return [positions[0] for positions in found]


def group_position(labels: Sequence[str], options: ReadingOptions) -> int | None:
    """The label that `--group-by` names, or else the first that usually names a group."""
    if options.group_by == "":
        return None
    plain_labels = list(map(as_key, labels))
    if options.group_by is None:
        names = [*_GROUP_NAMES, *(f"{plain(code)}-url" for code in sorted(options.pair.languages))]
    else:
        names = [as_key(options.group_by)]
    return next((plain_labels.index(name) for name in names if name in plain_labels), None)


def as_key(label: str) -> str:
    return plain(label).removeprefix("x-").replace(" ", "-")


def missing_group(path: object, options: ReadingOptions, labels: Sequence[str]) -> InputError:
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
