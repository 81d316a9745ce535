"""The units of XLIFF 1.2 and 2.x that have no translation yet."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast
from xml.sax.saxutils import escape

from lxml.etree import _Element as Element

from damt_bench.base.errors import InputError
from damt_bench.base.segments import Translation
from damt_bench.datasets.text.languages import Pair
from damt_bench.inference.filling.units import (
    AUTHOR,
    Edit,
    FileToFill,
    UnfitError,
    Unit,
    check_languages,
)
from damt_bench.inference.filling.xliff_content import InlineContent
from damt_bench.inference.filling.xml_places import XmlFile, local_name, set_in

_FINISHED = ("final", "signed-off", "reviewed")
_SEGMENTS = "{*}mrk[@mtype='seg']"
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def parse_xliff(content: bytes, path: Path, pair: Pair) -> FileToFill:
    """Return the file, with a unit for each of its units that has an empty segment."""
    file = XmlFile(content, path)
    root, document = file.root, FileToFill(file.text, file.encoding)
    if local_name(root) != "xliff":
        raise InputError(f"{path} is XML, but not XLIFF. Export it from your tool as XLIFF.")
    check_languages(path, pair, root.get("srcLang", ""), root.get("trgLang", ""))
    for part in root.iterfind("{*}file"):
        languages = part.get("source-language", ""), part.get("target-language", "")
        check_languages(path, pair, *languages)
    if root.get("srcLang") and not root.get("trgLang"):  # XLIFF 2 requires it beside any target.
        document.header_edits = [file.with_attributes(root, {"trgLang": pair.target})]
    for element in root.iter("{*}trans-unit", "{*}unit"):
        holders = (element, *element.iterancestors())
        if next(filter(None, (holder.get("translate") for holder in holders)), "") == "no":
            document.passed_over['marked translate="no"'] += 1
            continue
        unit = (_Unit2 if local_name(element) == "unit" else _Unit1)(file, element)
        if unit.sources:
            document.units.append(unit)
        else:
            document.passed_over["translated already, or with no source"] += 1
    return document


class _XliffUnit(Unit):
    """What both versions share. A gap is a source, with the empty element that is to be filled."""

    def __init__(self, file: XmlFile, element: Element) -> None:
        self._file, self._element = file, element
        self.line = cast(int, element.sourceline)
        self._gaps = [gap for gap in self._find_gaps() if not _is_empty(gap[0])]
        original = element.iterfind("{*}originalData/{*}data")
        data = {code.get("id", " "): code.text or "" for code in original}
        self._contents = [InlineContent(file, source, data) for source, _ in self._gaps]
        self.sources = [content.text for content in self._contents]

    def _find_gaps(self) -> list[tuple[Element, Element | None]]:
        raise NotImplementedError

    def _written(self, translations: Sequence[Translation]) -> list[str]:
        pairs = zip(self._contents, translations, strict=True)
        return [content.written(translation.text) for content, translation in pairs]

    def _prefixed(self, name: str) -> str:
        return self._file.name(self._element).removesuffix(local_name(self._element)) + name

    def _filled(
        self, source: Element, target: Element | None, xml: str, attributes: dict[str, str]
    ) -> Edit:
        """Return the edit that fills the target or, if there is none, adds one after the source."""
        file = self._file
        if target is not None:
            start, end = file.tags(target)
            place = file.places[target]
            return Edit(place.start, place.end, set_in(start, attributes) + xml + end)
        if spacing := source.get(_XML_SPACE):
            attributes = attributes | {"xml:space": spacing}
        name, after = self._prefixed("target"), file.places[source].end
        new = f"{file.indent(source)}{set_in(f'<{name}>', attributes)}{xml}</{name}>"
        return Edit(after, after, new)


class _Unit1(_XliffUnit):
    """A unit of XLIFF 1.2, which may mark its segments in a second copy of its source."""

    def _find_gaps(self) -> list[tuple[Element, Element | None]]:
        unit = self._element
        source, segmented, target = map(unit.find, ("{*}source", "{*}seg-source", "{*}target"))
        self._last_source, self._target = source if segmented is None else segmented, target
        state = "" if target is None else target.get("state")
        if source is None or unit.get("approved") == "yes" or state in _FINISHED:
            return []
        marks = [] if segmented is None else segmented.findall(f".//{_SEGMENTS}")
        if _is_empty(target):
            return [(mark, None) for mark in marks] or [(source, None)]
        assert target is not None
        targets = {mark.get("mid"): mark for mark in target.iterfind(f".//{_SEGMENTS}")}
        gaps = [(mark, targets.get(mark.get("mid"))) for mark in marks]
        return [gap for gap in gaps if gap[1] is not None and _is_empty(gap[1])]

    def edits(self, translations: Sequence[Translation], note: str) -> list[Edit]:
        file, source, target = self._file, self._last_source, self._target
        assert source is not None
        written = self._written(translations)
        state = {"state": "needs-review-translation", "state-qualifier": _qualifier(translations)}
        if target is not None and not _is_empty(target):
            edits = [
                self._filled(mark, empty, xml, {})
                for (mark, empty), xml in zip(self._gaps, written, strict=True)
            ]
            edits.append(file.with_attributes(target, state))
        else:
            edits = [self._filled(source, target, self._whole_target(written), state)]
        after, name = file.places[source if target is None else target].end, self._prefixed("note")
        new = f'{file.indent(source)}<{name} from="{AUTHOR}">{escape(note)}</{name}>'
        return [*edits, Edit(after, after, new)]

    def _whole_target(self, written: list[str]) -> str:
        """Return the segmented source, with each segment's translation in its place."""
        if local_name(self._gaps[0][0]) == "source":
            return written[0]
        assert self._last_source is not None
        text, whole = self._file.text, self._file.places[self._last_source]
        parts, done = [], whole.content_start
        for (mark, _), xml in zip(self._gaps, written, strict=True):
            parts += [text[done : self._file.places[mark].content_start], xml]
            done = self._file.places[mark].content_end
        return "".join([*parts, text[done : whole.content_end]])


class _Unit2(_XliffUnit):
    """A unit of XLIFF 2, whose segments each have a source, a target and a state."""

    def _find_gaps(self) -> list[tuple[Element, Element | None]]:
        return [
            (source, target)
            for segment in self._element.iterfind("{*}segment")
            if segment.get("state") not in _FINISHED
            and (source := segment.find("{*}source")) is not None
            and _is_empty(target := segment.find("{*}target"))
        ]

    def edits(self, translations: Sequence[Translation], note: str) -> list[Edit]:
        if self._element.find(".//{*}sm[@translate='no']") is not None:
            raise UnfitError('it has a span from <sm translate="no"> to <em>, which is not kept')
        # Tools take "translated" as confirmed, and so does `data import`.
        state = {"state": "initial", "subState": f"{AUTHOR}:needs-review"}
        edits = [self._noted(note)]
        for (source, target), xml in zip(self._gaps, self._written(translations), strict=True):
            segment = next(source.iterancestors())
            edits += [
                self._file.with_attributes(segment, state),
                self._filled(source, target, xml, {}),
            ]
        return edits

    def _noted(self, note: str) -> Edit:
        file, name, notes = self._file, self._prefixed("note"), self._prefixed("notes")
        new = f'<{name} category="{AUTHOR}">{escape(note)}</{name}>'
        if others := self._element.findall("{*}notes/{*}note"):
            place = file.places[others[-1]].end
            return Edit(place, place, file.indent(others[-1]) + new)
        first = next(self._element.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
        place = file.places[first].start
        return Edit(place, place, f"<{notes}>{new}</{notes}>{file.indent(first)}")


def _is_empty(element: Element | None) -> bool:
    return element is None or not (element.xpath("*") or str(element.xpath("string()")).strip())


def _qualifier(translations: Sequence[Translation]) -> str:
    if any(translation.origin != "memory" for translation in translations):
        return "mt-suggestion"
    is_exact = all(translation.score == 1 for translation in translations)
    return "exact-match" if is_exact else "fuzzy-match"
