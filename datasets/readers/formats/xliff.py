"""XLIFF 1.2 and 2.x (.xlf, .xliff), also as Trados (.sdlxliff) and memoQ (.mqxliff) write it.

Each segment is a pair, and each `<file>` a group. The file's languages say which side is which.
Segments that are untranslated, unconfirmed (a draft, a match or a machine's output that nobody has
confirmed, or a rejected one) or marked `translate="no"` are counted and not used. A translation
with no state at all is used. Suggestions in `<alt-trans>` or `<mtc:matches>` are never read.
Inline tags are read as in TMX.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml.etree import _Element as Element

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.gettext import OtherLanguageError, language_in_name
from damt_bench.datasets.readers.formats.inline_tags import Code, InlineTags, code_text, trados_key
from damt_bench.datasets.readers.formats.xml_stream import (
    XML_LANG,
    child,
    elements,
    intact,
    name_of,
)
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row

_TRADOS = "{http://sdl.com/FileTypes/SdlXliff/1.0}"
_TRADOS_CONFIRMED = ("Translated", "ApprovedTranslation", "ApprovedSignOff")
_MEMOQ_STATUS = "{MQXliff}status"
_MEMOQ_CONFIRMED = re.compile("(?<!Un)Confirmed|Proofread")
_PHRASE_CONFIRMED = "{http://www.memsource.com/mxlf/2.0}confirmed"
_DONE = ("translated", "reviewed", "signed-off", "final")
_NOT_BEGUN = ("new", "needs-translation")
_NOT_DONE = re.compile("^needs-|^initial$|draft|rejected|fuzzy|suggestion|leveraged-mt")


class _Segment(NamedTuple):
    source: Element | None
    target: Element | None
    fault: str | None
    """Why its state rules it out."""


def read_xliff(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    if options.group_by not in (None, "", "original"):
        raise labels.missing_group(path, options, ["original"])
    directions: dict[tuple[str, str], bool | None] = {}
    tags, defined = InlineTags(options.keep_tags), {}
    names = ["trans-unit", "unit", "tag", "group", "file"]
    for unit in elements(path, names, options.encoding, findings):
        if unit.tag == f"{_TRADOS}tag":
            defined[trados_key(unit.get("id", ""))] = _trados_code(unit)
        elif name_of(unit) == "file":
            defined = {}
        elif name_of(unit) in ("trans-unit", "unit"):
            old = name_of(unit) == "trans-unit"
            codes = defined if old else _original_data(unit)
            group = "" if options.group_by == "" else _document(unit, path)
            for segment in _segments_1(unit) if old else _segments_2(unit):
                languages = _languages(unit, segment)
                if languages not in directions:
                    directions[languages] = _is_forward(*languages, path, options, findings)
                forward = directions[languages]
                if fault := "other languages" if forward is None else _fault(unit, segment):
                    # Trados keeps the document's structure in units of tags alone.
                    if _has_text(segment.source):
                        findings.skipped[fault] += 1
                    continue
                sides = tags.sentences(segment.source, segment.target, codes)
                if not sides[1].strip():
                    findings.skipped["untranslated"] += 1
                    continue
                if group:
                    findings.note("grouped by original document")
                yield from intact(Row(*(sides if forward else sides[::-1]), group), findings)
    tags.report(findings)
    if not directions:
        raise InputError(
            f"{path} has no XLIFF units. If it is another format, give --input-format."
        )
    if set(directions.values()) == {None}:
        found = ", ".join(f"{a or '?'} into {b or '?'}" for a, b in directions)
        raise OtherLanguageError(
            f"{path} translates {found}, which is not {options.pair}. Change --pair."
        )


def _segments_1(unit: Element) -> Iterator[_Segment]:
    """The segments of a unit of XLIFF 1, which marks them in a second copy of its source."""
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
    if status := unit.get(_MEMOQ_STATUS):
        return None if _MEMOQ_CONFIRMED.search(status) else "unconfirmed"
    state = target.get("state", "")
    if state in _DONE or unit.get("approved") == "yes":
        return None
    if state in _NOT_BEGUN:
        return "untranslated"
    doubted = unit.get("approved") == "no" or unit.get(_PHRASE_CONFIRMED) == "0"
    said = (state, target.get("state-qualifier", ""))
    return "unconfirmed" if doubted or any(map(_NOT_DONE.search, said)) else None


def _segments_2(unit: Element) -> Iterator[_Segment]:
    for segment in unit.iterchildren("{*}segment"):
        fault = "unconfirmed" if segment.get("state") == "initial" else None
        yield _Segment(child(segment, "source"), child(segment, "target"), fault)


def _fault(unit: Element, segment: _Segment) -> str | None:
    # memoQ marks so the segments that are locked, which their status says more of.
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
    source, target = ("" if side is None else side.get(XML_LANG, "") for side in segment[:2])
    return (
        _inherited(unit, "source-language", "srcLang") or source,
        target or _inherited(unit, "target-language", "trgLang"),
    )


def _is_forward(
    source: str, target: str, path: Path, options: ReadingOptions, findings: Findings
) -> bool | None:
    """Whether the file's source is the pair's, or None if it is for other languages."""
    named = target or language_in_name(path, options, source)
    for pair in (options.pair, options.pair.reversed()):
        if labels.matching(pair.source, [source]) and (
            not named or labels.matching(pair.target, [named])
        ):
            for language, label in zip(pair.languages, (source, named), strict=True):
                labels.hold_to_one_script(language, label, options, str(path))
            assumed = "" if target else f", and the target is taken to be {pair.target}"
            findings.note(f"the source is {pair.source}{assumed}")
            return pair == options.pair
    return None


def _document(unit: Element, path: Path) -> str:
    file = next(unit.iterancestors("{*}file"), unit)
    return labels.group_of(file.get("original") or f"{path.name} {file.get('id', '')}")


def _trados_code(definition: Element) -> Code:
    parts = {name_of(part): code_text(part) for part in definition}
    return Code(parts.get("ph") or parts.get("bpt", ""), parts.get("ept", ""))


def _original_data(unit: Element) -> dict[str, Code]:
    data = unit.iterfind("{*}originalData/{*}data")
    return {each.get("id", " "): Code(code_text(each)) for each in data}
