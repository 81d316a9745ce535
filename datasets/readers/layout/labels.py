"""The languages and the group among the tags, properties and column names of a file."""

import functools
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from lxml.etree import _Element as Element

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout.language_names import matching, named, plain
from damt_bench.datasets.readers.rows import Findings, ReadingOptions

# The widest unit comes first.
_GROUP_NAMES = ["group", "site", "website", "host", "url", "source-url", "src-url"]
_GROUP_NAMES += ["source-document", "document", "document-id", "doc", "doc-id", "docid"]
_GROUP_NAMES += ["file", "filename", "file-name"]


class NoSidesError(InputError):
    """A table in which the two sides are not found."""


class OtherPairError(NoSidesError):
    """A file whose header, tags or name say that it is for other languages."""


class TaggedLanguages:
    """Finds the pair's two languages among the language tags of each unit of a file."""

    def __init__(self, path: Path, options: ReadingOptions) -> None:
        self._path, self._options, self._seen, self._found = path, options, set[str](), False
        self._cached = functools.lru_cache(maxsize=256)(self._positions)

    def positions(self, tags: tuple[str, ...], findings: Findings, size: int = 1) -> list[int]:
        """Return where the source and the target are, or nothing, and then count the unit."""
        if not (found := self._cached(tags)):
            findings.skipped["lacks a language"] += size
        return found

    def check_found(self, unit: str) -> None:
        if not self._found:
            raise OtherPairError(
                f"{self._path}: no {unit} has both {' and '.join(self._options.pair.languages)}. "
                f"Language codes found: {', '.join(sorted(self._seen)) or 'none'}. Give --pair two."
            )

    def _positions(self, tags: tuple[str, ...]) -> list[int]:
        self._seen.update(tags)
        # Of two variants with one tag, the first is the translation and the second an alternative.
        distinct = list({plain(tag): tag for tag in reversed(tags)}.values())
        languages, place = self._options.pair.languages, str(self._path)
        found = [matching(language, distinct) for language in languages]
        if not all(found) or found[0] == found[1]:
            return []
        cure = "Name the one you mean in --pair, as in en-US:pt-BR or en:zh-Hant"
        chosen = [distinct[position] for position in single_positions(found, distinct, place, cure)]
        check_scripts(languages, chosen, self._options, place)
        self._found = True
        return list(map(tags.index, chosen))


def language_tag(element: Element) -> str:
    return element.get("{http://www.w3.org/XML/1998/namespace}lang") or element.get("lang") or ""


def check_scripts(
    languages: Sequence[str], labels: Sequence[str | None], options: ReadingOptions, place: object
) -> None:
    """Refuse to take a label for a language if a label of another script was taken for it."""
    for language, label in zip(languages, labels, strict=True):
        if not (found := named(label or "")) or not (script := found.usual_script):
            continue
        first, where = options.scripts_seen.setdefault(language, (script, f"{label!r} ({place})"))
        if script != first:
            raise InputError(
                f"{where} and {label!r} ({place}) are written in different scripts, which are "
                f"never merged. Say which you want in --pair, as {found.language}-{first} or "
                f"{found.language}-{script} with a colon beside it, or give only its files."
            )


def single_positions(found: list[list[int]], names: Sequence[str], at: str, cure: str) -> list[int]:
    """Return the one position that was found for each side, or refuse a side that has several."""
    for positions in found:
        if len(positions) > 1:
            twins = " and ".join(repr(names[position]) for position in positions)
            raise InputError(f"{at}: {twins} could be the same side. {cure}.")
    return [positions[0] for positions in found]


def group_position(labels: Sequence[str], options: ReadingOptions) -> int | None:
    """Return the label that `--group-by` names, or else the first that usually names a group."""
    if options.group_by == "":
        return None
    if options.group_by and options.group_by in map(str, range(1, len(labels) + 1)):
        return int(options.group_by) - 1
    plain_labels = list(map(as_key, labels))
    if options.group_by is None:
        names = [*_GROUP_NAMES, *(f"{plain(code)}-url" for code in sorted(options.pair.languages))]
    else:
        names = [as_key(options.group_by)]
    return next((plain_labels.index(name) for name in names if name in plain_labels), None)


def as_key(label: str) -> str:
    return plain(label).removeprefix("x-").replace(" ", "-")


def check_group(path: Path, options: ReadingOptions, *names: str) -> None:
    """Refuse a `--group-by` that is none of the names which a file offers."""
    if options.group_by and options.group_by not in names:
        raise InputError(
            f"{path} has nothing called {options.group_by!r} to group by. It has: "
            f"{', '.join(names) or 'no names'}. Give --group-by one of those, 'file' or 'none'."
        )


def is_address(value: str) -> bool:
    return value.lower().startswith(("http://", "https://", "www."))


def group_of(value: str) -> str:
    """Return the name of a group. A web address stands for its site."""
    value = " ".join(value.split())
    if not is_address(value):
        return value
    try:
        host = urlsplit(value if "://" in value[:8] else f"//{value}").hostname
    except ValueError:
        return value
    return (host or value).removeprefix("www.")
