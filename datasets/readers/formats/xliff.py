"""XLIFF 1.2 and 2.x (.xlf, .xliff), also as Trados (.sdlxliff) and memoQ (.mqxliff) write it.

Each confirmed segment is a pair, and each `<file>` a group. A translation with no state at all is
used. Suggestions in `<alt-trans>` or `<mtc:matches>` are never read.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml.etree import _Element as Element

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.inline_tags import Code, InlineTags, code_text, trados_key
from damt_bench.datasets.readers.formats.xml_stream import child, elements, name_of
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.layout.direction import is_forward
from damt_bench.datasets.readers.layout.statuses import is_approved
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row, intact

_TRADOS = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
_TRADOS_CONFIRMED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")
_MEMOQ_STATUS = "{MQXliff}status"
_MEMOQ_CONFIRMED = re.compile("(?<!Un)Confirmed|Proofread")
_PHRASE = "http://www.memsource.com/mxlf/2.0"
_FROM_A_MEMORY = re.compile("(exact|id)-match|leveraged-(glossary|inherited|repository|tm)|")


class _Segment(NamedTuple):
    source: Element | None
    target: Element | None
    fault: str | None
    """The reason why its state rules it out."""


def read_xliff(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    labels.check_group(path, options, "original")
    directions: dict[tuple[str, str], bool | labels.OtherPairError] = {}
    tags, defined = InlineTags(options.keep_tags), {}
    names = ["trans-unit", "unit", "tag", "group", "file"]
    for unit in elements(path, names, options.encoding, findings):
        if unit.tag == f"{_TRADOS}tag":
            defined[trados_key(unit)] = _trados_code(unit)
        elif name_of(unit) == "file":
            defined = {}
        elif name_of(unit) in ("trans-unit", "unit"):
            old = name_of(unit) == "trans-unit"
            codes = defined if old else _original_data(unit)
            group = "" if options.group_by == "" else _document(unit, path)
            for segment in _segments_1(unit) if old else _segments_2(unit):
                languages = _languages(unit, segment)
                if languages not in directions:
                    try:
                        directions[languages] = is_forward(*languages, path, options, findings)
                    except labels.OtherPairError as error:
                        directions[languages] = error
                forward = directions[languages]
                if (
                    fault := _fault(unit, segment)
                    if isinstance(forward, bool)
                    else "other languages"
                ):
                    # Trados keeps the document's structure in units of tags alone.
                    if _has_text(segment.source):
                        findings.skipped[fault] += 1
                    continue
                tags.is_phrase = _PHRASE in unit.nsmap.values() or ".mxliff" in path.suffixes
                sides = tags.sentences(segment.source, segment.target, codes)
                if not sides[1].strip():
                    findings.skipped["untranslated"] += 1
                    continue
                if group:
                    findings.note("grouped by original document")
                yield from intact(Row(*(sides if forward else sides[::-1]), group), findings)
    tags.report(findings)
    refusals = [each for each in directions.values() if isinstance(each, labels.OtherPairError)]
    if len(refusals) == len(directions):
        cure = "If it is another format, give --input-format."
        raise refusals[0] if refusals else InputError(f"{path} has no XLIFF units. {cure}")


def _segments_1(unit: Element) -> Iterator[_Segment]:
    """Yield the segments of a unit of XLIFF 1, which marks them in a second copy of its source."""
    target = child(unit, "target")
    segmented = child(unit, "seg-source")
    sources, targets = _marked(segmented), _marked(target)
    if segmented is not None and not sources and not _has_text(segmented):
        return
    confirmed = {
        seg.get("id", ""): seg.get("conf") in _TRADOS_CONFIRMED
        for seg in unit.iterfind(f"{_TRADOS}seg-defs/{_TRADOS}seg")
    }
    fault = _state_1(unit, target)
    if not sources or (not targets and _has_text(target)):
        unconfirmed = not all(confirmed.values())
        yield _Segment(child(unit, "source"), target, "unconfirmed" if unconfirmed else fault)
        return
    for key, source in sources.items():
        done = confirmed.get(key, not confirmed)
        yield _Segment(source, targets.get(key), fault if done else "unconfirmed")


def _marked(side: Element | None) -> dict[str, Element]:
    marks = () if side is None else side.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid", str(position)): mark for position, mark in enumerate(marks)}


def _state_1(unit: Element, target: Element | None) -> str | None:
    if target is None:
        return "untranslated"
    state, qualifier = target.get("state", ""), target.get("state-qualifier", "")
    if "reject" in qualifier:
        return "rejected"
    if target.get("equiv-trans") == "no" or _inherited(unit, "merged-trans") == "yes":
        return "not a translation of its own source"
    if status := unit.get(_MEMOQ_STATUS):
        return None if _MEMOQ_CONFIRMED.search(status) else "unconfirmed"
    if (state and is_approved(state)) or unit.get("approved") == "yes":
        return None
    if state in ("new", "needs-translation"):
        return "untranslated"
    doubted = unit.get("approved") == "no" or unit.get(f"{{{_PHRASE}}}confirmed") == "0"
    return "unconfirmed" if state or doubted or not _FROM_A_MEMORY.fullmatch(qualifier) else None


def _segments_2(unit: Element) -> Iterator[_Segment]:
    for segment in unit.iterchildren("{*}segment"):
        fault = None if is_approved(segment.get("state", "")) else "unconfirmed"
        if "reject" in segment.get("subState", "").lower():
            fault = "rejected"
        yield _Segment(child(segment, "source"), child(segment, "target"), fault)


def _fault(unit: Element, segment: _Segment) -> str | None:
    # memoQ marks its locked segments like this, and their status decides instead.
    if _inherited(unit, "translate") == "no" and not unit.get(_MEMOQ_STATUS):
        return "not for translation"
    if segment.target is None or not (len(segment.target) or _has_text(segment.target)):
        return "untranslated"
    return segment.fault


def _has_text(side: Element | None) -> bool:
    return side is not None and any(text.strip() for text in side.itertext())


def _inherited(element: Element, *keys: str) -> str:
    holders = (element, *element.iterancestors())
    return next((value for holder in holders for key in keys if (value := holder.get(key))), "")


def _languages(unit: Element, segment: _Segment) -> tuple[str, str]:
    source, target = ("" if side is None else labels.language_tag(side) for side in segment[:2])
    return (
        _inherited(unit, "source-language", "srcLang") or source,
        target or _inherited(unit, "target-language", "trgLang"),
    )


def _document(unit: Element, path: Path) -> str:
    file = next(unit.iterancestors("{*}file"), unit)
    return labels.group_of(file.get("original") or f"{path.name} {file.get('id', '')}")


def _trados_code(definition: Element) -> Code:
    parts = {name_of(part): code_text(part) for part in definition}
    return Code(parts.get("ph") or parts.get("bpt", ""), parts.get("ept", ""))


def _original_data(unit: Element) -> dict[str, Code]:
    data = unit.iterfind("{*}originalData/{*}data")
    return {each.get("id", " "): Code(code_text(each)) for each in data}
