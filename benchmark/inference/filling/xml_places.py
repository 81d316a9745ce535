"""An XML file's tree, with the place of each element in the file's text."""

import codecs
import io
from pathlib import Path
from typing import NamedTuple

import regex
from lxml import etree
from lxml.etree import _Element as Element

from damt_bench.base.errors import InputError
from damt_bench.inference.filling.units import Edit

_QUOTED = r""""[^"]*+"|'[^']*+'"""
_MARKUP = regex.compile(
    rf"(?s)<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|<(?P<kind>[/!]?)(?:[^\"'>]++|{_QUOTED})*+>"
)
_ATTRIBUTE = regex.compile(rf"\s+([^\s=]+)\s*=\s*(?:{_QUOTED})")
_NAME = regex.compile(r"<([^\s/>]+)")
_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Place(NamedTuple):
    """Where an element begins and ends, and where its content does."""

    start: int
    content_start: int
    content_end: int
    end: int


class XmlFile:
    """A strictly parsed file. No DTD is loaded, no entity is expanded, and nothing is fetched."""

    def __init__(self, content: bytes, path: Path) -> None:
        parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True)
        try:
            tree = etree.parse(io.BytesIO(content), parser)
            self.encoding = _MARKS.get(content[:2]) or tree.docinfo.encoding or "utf-8"
            self.text = content.decode(self.encoding)
        except (etree.XMLSyntaxError, UnicodeError, LookupError) as error:
            raise InputError(
                f"{path}, line {getattr(error, 'lineno', 1)}: not well-formed XML "
                f"({getattr(error, 'msg', error)}). Repair that line, or export the file again."
            ) from None
        if regex.search(r"<!DOCTYPE[^>\[]*\[", self.text[:10_000]):
            raise InputError(f"{path} has a DTD of its own, which is not read. Remove it.")
        self.root = tree.getroot()
        self.places: dict[Element, Place] = {}
        # The file is well formed, so its start tags are its elements, in the same order.
        elements, opened = self.root.iter(etree.Element), list[tuple[Element, regex.Match[str]]]()
        for tag in _MARKUP.finditer(self.text):
            if tag["kind"] == "/":
                element, start = opened.pop()
                self.places[element] = Place(start.start(), start.end(), tag.start(), tag.end())
            elif tag["kind"] == "" and tag[0].endswith("/>"):
                self.places[next(elements)] = Place(tag.start(), tag.end(), tag.end(), tag.end())
            elif tag["kind"] == "":
                opened.append((next(elements), tag))

    def whole(self, element: Element) -> str:
        """Return the element as the file writes it."""
        return self.text[self.places[element].start : self.places[element].end]

    def tags(self, element: Element) -> tuple[str, str]:
        """Return the element's start and end tags. One that closes itself is given both."""
        place = self.places[element]
        start = self.text[place.start : place.content_start]
        if start.endswith("/>"):
            return f"{start[:-2].rstrip()}>", f"</{self.name(element)}>"
        return start, self.text[place.content_end : place.end]

    def name(self, element: Element) -> str:
        """Return the element's name with its prefix."""
        return next(_NAME.finditer(self.text, self.places[element].start))[1]

    def indent(self, element: Element) -> str:
        """Return the white space before the element."""
        start = end = self.places[element].start
        while self.text[start - 1] in " \t\r\n":
            start -= 1
        return self.text[start:end]

    def with_attributes(self, element: Element, attributes: dict[str, str]) -> Edit:
        """Return the edit that sets attributes on an element that has content."""
        place = self.places[element]
        return Edit(place.start, place.content_start, set_in(self.tags(element)[0], attributes))


def set_in(start_tag: str, attributes: dict[str, str]) -> str:
    """Return the start tag with these attributes, whose values need no escaping."""
    kept = _ATTRIBUTE.sub(lambda found: "" if found[1] in attributes else found[0], start_tag)
    return kept[:-1] + "".join(f' {name}="{value}"' for name, value in attributes.items()) + ">"


def local_name(element: Element) -> str:
    return etree.QName(element).localname
