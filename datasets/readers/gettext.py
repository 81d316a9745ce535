"""Gettext catalogues, .po and .mo."""

import struct
from collections.abc import Iterator
from pathlib import Path

import polib

from damt_bench.datasets.errors import InputError
from damt_bench.datasets.readers import labels
from damt_bench.datasets.readers.limits import MAX_CATALOGUE_BYTES
from damt_bench.datasets.readers.lines import open_bytes, read_lines
from damt_bench.datasets.readers.rows import Findings, Options, Row


class OtherLanguageError(InputError):
    """A catalogue for neither language of the pair."""


def read_po(path: Path, options: Options, findings: Findings) -> Iterator[Row]:
    _whole(path)
    lines = read_lines(path, options.encoding or polib.detect_encoding(str(path)))
    # polib ends a line wherever `str.splitlines` does.
    content = "".join(" ".join(line.splitlines()) + "\n" for line in lines)
    last = content.rstrip().rpartition("\n")[2].strip()
    if not last.endswith('"') and not last.startswith("#"):
        number = content.rstrip().count("\n") + 1
        raise InputError(
            f"{path}, line {number}: the catalogue is empty or cut short. Copy it again."
        )
    try:
        catalogue = polib.pofile(content, encoding="utf-8")
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path}: {error}. Repair that line; `msgfmt -c` explains it.") from None
    return _rows(catalogue, path, options, findings)


def read_mo(path: Path, options: Options, findings: Findings) -> Iterator[Row]:
    try:
        catalogue = polib.mofile(_whole(path), encoding=options.encoding)  # type: ignore[call-overload]
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not {error.encoding}. Give its --encoding.") from None
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise InputError(f"{path} cannot be read as a .mo file ({error}). Use its .po.") from None
    return _rows(catalogue, path, options, findings)


def translations(entry: polib.POEntry | polib.MOEntry) -> Iterator[Row]:
    """An entry's message and its plural. One that is not translated has an empty target."""
    file = next((name for name, _ in getattr(entry, "occurrences", ())), "")
    if not entry.msgid_plural:
        yield Row(entry.msgid, entry.msgstr, file)
        return
    forms = [form for _, form in sorted(entry.msgstr_plural.items())] or [""]
    if len(forms) > 1:
        yield Row(entry.msgid, forms[0], file)
    yield Row(entry.msgid_plural, forms[min(1, len(forms) - 1)], file)


def _whole(path: Path) -> bytes:
    with open_bytes(path) as stream:
        content = stream.read(MAX_CATALOGUE_BYTES + 1)
    if len(content) > MAX_CATALOGUE_BYTES:
        raise InputError(f"{path} is larger than {MAX_CATALOGUE_BYTES >> 20} MiB. Split it.")
    return content


def _rows(
    catalogue: polib.POFile | polib.MOFile, path: Path, options: Options, findings: Findings
) -> Iterator[Row]:
    if options.group_by:
        raise labels.missing_group(path, options, [])
    forward = _msgid_is_source(catalogue.metadata, path, options)
    findings.note(f"msgid is {options.pair.source if forward else options.pair.target}")
    for entry in catalogue:
        if entry.obsolete or "fuzzy" in entry.flags:
            findings.skipped["obsolete" if entry.obsolete else "fuzzy"] += 1
            continue
        for message, translated, file in translations(entry):
            group = file if options.group_by is None else ""
            if group:
                findings.note("grouped by each message's first source file")
            if not translated:
                findings.skipped["untranslated"] += 1
            else:
                yield (
                    Row(message, translated, group) if forward else Row(translated, message, group)
                )


def _msgid_is_source(header: dict[str, str], path: Path, options: Options) -> bool:
    """Messages are English unless the header or `--columns` says otherwise."""
    if options.columns in (("msgid", "msgstr"), ("msgstr", "msgid")):
        return options.columns[0] == "msgid"
    original = header.get("X-Source-Language") or "en"
    translated = header.get("Language", "").partition("@")[0]
    for forward, pair in ((True, options.pair), (False, options.pair.reversed())):
        if labels.matching(pair.source, [original]) and (
            not translated or labels.matching(pair.target, [translated])
        ):
            return forward
    raise OtherLanguageError(
        f"{path} seems to translate {original} into {translated or 'an unnamed language'}, which "
        f"is not {options.pair}. Change --pair, or give the sides in its order with --columns "
        "msgid,msgstr or --columns msgstr,msgid."
    )
