"""Gettext catalogues."""

from collections.abc import Iterator

import polib

from damt_bench.datasets.readers.rows import Row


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
