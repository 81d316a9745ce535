"""Gettext catalogues, .po and .mo."""

import gettext
import re
import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polib

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.layout.direction import check_name, is_forward
from damt_bench.datasets.readers.lines import read_lines, whole_file
from damt_bench.datasets.readers.rows import LOST, Findings, ReadingOptions, Row, intact

_PLURAL_RULE = re.compile(r"\bplural\s*=([^;]*)")
_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"')
_STATEMENT = re.compile(
    rf"\s*+(#~)?\s*+(msg\w+(?:\[\d+])?)?((?:\s*+{_STRING.pattern})++)\s*+(?:#.*)?"
)
_ESCAPE = re.compile(r"((?:\\[0-7]{1,3}|\\x[0-9a-fA-F]{1,2})++)|\\(.)")


def read_po(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    whole_file(path)
    encoding, lines = options.encoding or polib.detect_encoding(str(path)), []
    for number, line in enumerate(read_lines(path, encoding), 1):
        # polib ends a line wherever `str.splitlines` does.
        if (known := _for_polib(" ".join(line.splitlines()), encoding)) is None:
            raise InputError(
                f"{path}, line {number}: {line.strip()[:40]!r} is no line of a catalogue, or is "
                "cut short. Repair that line; `msgfmt -c` explains it."
            )
        lines.append(f"{known}\n")
    try:
        catalogue = polib.pofile("".join(lines) + "\n", encoding="utf-8")
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path}: {error}. Repair that line; `msgfmt -c` explains it.") from None
    return _rows(catalogue, path, options, findings)


def read_mo(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    content = whole_file(path)
    try:
        catalogue = polib.mofile(content, encoding=options.encoding)  # type: ignore[call-overload]
        if not content.endswith(b"\0"):
            raise ValueError("it is cut short")
        # From its revision 1, the format keeps the messages that polib skips in a table apart.
        if catalogue.version & 0xFFFF:
            (count,) = struct.unpack_from("<I" if content[0] == 0xDE else ">I", content, 36)
            findings.skipped["with a placeholder such as %<PRIu64>"] += count
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not {error.encoding}. Give its --encoding.") from None
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise InputError(f"{path} cannot be read as a .mo file ({error}). Use its .po.") from None
    return _rows(catalogue, path, options, findings)


def translations(
    entry: polib.POEntry | polib.MOEntry, singular: int = 0, plural: int = 1
) -> Iterator[Row]:
    """Yield an entry's message and its plural with these forms, or with no target."""
    file = next((name for name, _ in getattr(entry, "occurrences", ())), "")
    if not entry.msgid_plural:
        yield Row(entry.msgid, entry.msgstr, file)
        return
    forms = entry.msgstr_plural
    if len(forms) < 2:
        singular = plural = 0
    if singular != plural:
        yield Row(entry.msgid, forms.get(singular, ""), file)
    yield Row(entry.msgid_plural, forms.get(plural, ""), file)


def _for_polib(line: str, encoding: str) -> str | None:
    """Return a line in the one spelling that polib reads rightly, or None if it is not valid."""

    def rewritten(escape: re.Match[str]) -> str:
        if not escape[1]:
            return escape[0] if escape[2] in 'ntrvbf"\\' else LOST
        codes = escape[1].split("\\")[1:]
        written = bytes(int(x[1:], 16) if x[0] == "x" else int(x, 8) % 256 for x in codes)
        text = polib.escape(written.decode(encoding, "replace"))
        return re.sub("[\0-\x1f\x85\u2028\u2029\ufffd]", LOST, text)

    if statement := _STATEMENT.fullmatch(line):
        text = _ESCAPE.sub(rewritten, "".join(_STRING.findall(statement[3])))
        return " ".join(filter(None, [statement[1], statement[2], f'"{text}"']))
    if (line := line.strip()).startswith(("#:", "#,")):
        return f"{line[:2]} {line[2:]}"
    return "" if line[:1] in ("", "#") else None


def _plural_forms(header: dict[str, str]) -> tuple[int, int] | None:
    """Return the forms for one and for several, if the catalogue has a rule that works."""
    rule = _PLURAL_RULE.search(header.get("Plural-Forms", ""))
    try:
        form = gettext.c2py(rule[1].strip() if rule else "")
        singular, uses = form(1), Counter(form(number) for number in range(2, 101))
    except (ValueError, SyntaxError, ZeroDivisionError):
        return None
    # A form for one number alone, such as a dual, does not translate "%d books".
    return singular, next((f for f, count in uses.items() if f != singular and count > 1), singular)


def _rows(
    catalogue: polib.POFile | polib.MOFile, path: Path, options: ReadingOptions, findings: Findings
) -> Iterator[Row]:
    labels.check_group(path, options)
    forward = _msgid_is_source(catalogue.metadata, path, options, findings)
    forms = _plural_forms(catalogue.metadata)
    for entry in catalogue:
        if entry.obsolete or "fuzzy" in entry.flags:
            findings.skipped["obsolete" if entry.obsolete else "fuzzy"] += 1
            continue
        if forms is None and len(entry.msgstr_plural) > 2:
            findings.skipped["plural with no Plural-Forms"] += 1
            continue
        if forms and forms[0] != forms[1] and len(entry.msgstr_plural) == 1:
            findings.skipped["plural that lacks a form"] += 1
            continue
        for message, translated, file, _ in translations(entry, *forms or ()):
            group = file if options.group_by is None else ""
            if group:
                findings.note("grouped by each message's first source file")
            if not translated:
                findings.skipped["untranslated"] += 1
            else:
                row = Row(message, translated, group)
                yield from intact(row if forward else row.reversed(), findings)


def _msgid_is_source(
    header: dict[str, str], path: Path, options: ReadingOptions, findings: Findings
) -> bool:
    """Return the direction. Messages are English unless the header or `--columns` denies it."""
    if options.columns in (("msgid", "msgstr"), ("msgstr", "msgid")):
        findings.note(f"{options.columns[0]} is {options.pair.source}")
        return options.columns[0] == "msgid"
    original, declared = header.get("X-Source-Language") or "en", header.get("Language", "")
    try:
        forward = is_forward(original, declared, path, options, findings)
        check_name(path, original, declared)
        return forward
    except InputError as error:
        cure = "Or give the sides in its order with --columns msgid,msgstr or msgstr,msgid."
        raise type(error)(f"{error} {cure}") from None
