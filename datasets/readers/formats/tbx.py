"""Term bases in TBX (.tbx), of 2008 (`termEntry`) and of 2019 (`conceptEntry`).

Each of a concept's source terms is paired with its preferred target term, or else with its first.
Other target terms, and terms marked as deprecated, superseded or forbidden, are counted, not used.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from lxml.etree import _Element as Element

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.xml_stream import (
    XML_LANG,
    elements,
    intact,
    name_of,
    plain_text,
)
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row

_STATUS = re.compile("status|normativeAuthorization", re.IGNORECASE)
_REJECTED = re.compile("deprecated|superseded|forbidden|obsolete|not ?recommended", re.IGNORECASE)


def read_tbx(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    if options.group_by:
        raise labels.missing_group(path, options, [])
    codes_seen: set[str] = set()
    paired = False
    for concept in elements(path, ["termEntry", "conceptEntry"], options.encoding, findings):
        sections: dict[str, list[Element]] = {}
        for section in concept.iterchildren("{*}langSet", "{*}langSec"):
            code = section.get(XML_LANG) or section.get("lang") or ""
            sections.setdefault(code, []).extend(section.iter("{*}term"))
        codes = list(sections)
        codes_seen.update(codes)
        sides = labels.language_positions(codes, options, str(path))
        if sides is None or not all(sections[codes[side]] for side in sides):
            findings.skipped["lacks a language"] += 1
            continue
        paired = True
        sources, targets = (_usable(sections[codes[side]], findings) for side in sides)
        if len(targets) > 1:
            findings.skipped["further target term"] += len(targets) - 1
        for source in sources if targets else ():
            yield from intact(Row(source, targets[0]), findings)
    if not paired:
        raise InputError(
            f"{path}: no concept has terms in both {options.pair.source} and {options.pair.target}"
            f". Language codes found: {', '.join(sorted(codes_seen)) or 'none'}. Give --pair two."
        )


def _usable(terms: list[Element], findings: Findings) -> list[str]:
    """The terms that may be used, with the preferred ones first."""
    preferred: list[str] = []
    admitted: list[str] = []
    for term in terms:
        status = " ".join(
            plain_text(note)
            for note in term.itersiblings()
            if _STATUS.search(note.get("type") or name_of(note))
        )
        if _REJECTED.search(status):
            findings.skipped["deprecated term"] += 1
        else:
            (preferred if "preferred" in status.lower() else admitted).append(plain_text(term))
    return preferred + admitted
