"""The content of an XLIFF segment as text with tags and placeholders, and back again."""

import itertools
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from xml.parsers import expat
from xml.sax.saxutils import escape

import regex
from lxml.etree import _Element as Element

from damt_bench.datasets.text.inline_codes import codes_in, tag_pairs
from damt_bench.inference.filling.units import UnfitError
from damt_bench.inference.filling.xml_places import XmlFile, local_name

_AROUND_TEXT = ("g", "pc", "mrk")
_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_LOST = "its translation does not have the inline elements of its source"


class InlineContent:
    """Each inline element is shown as its original code, or else as `<g id="1">` or `{1}`.

    `data import --keep-tags` shows them so too, and so a memory's segments match.
    """

    def __init__(self, file: XmlFile, source: Element, data: dict[str, str]) -> None:
        self._file, self._data = file, data
        self._literal = " ".join(_own_text(source))
        self._numbers = (n for n in itertools.count(1) if f"{{{n}}}" not in self._literal)
        self._codes: list[str] = []
        self._markup: list[str] = []
        """For each code, the XML that it stands for."""
        self.text = "".join(self._shown(source))
        spacing = next(
            filter(None, (e.get(_XML_SPACE) for e in (source, *source.iterancestors()))), ""
        )
        if spacing != "preserve":  # Lines that a tool wrapped and indented.
            self.text = regex.sub(r"(?<=\S)[ \t]*+\n[ \t]++(?=\S)", " ", self.text)

    def written(self, translation: str) -> str:
        """Return the translation as XML, with the source's inline elements."""
        pattern = r"(\L<codes>)" if self._codes else r"(?!)"
        parts = regex.split(pattern, translation, ignore_unused=True, codes=set(self._codes))
        codes = parts[1::2]
        if Counter(codes) != Counter(self._codes):
            raise UnfitError(_LOST)
        parts[::2] = [escape(text, {"\r": "&#13;"}) for text in parts[::2]]
        parts[1::2] = [self._markup[place] for place in self._places_in_source(codes)]
        try:
            expat.ParserCreate().Parse(f"<target>{''.join(parts)}</target>", True)
        except expat.ExpatError:
            raise UnfitError("its translation would not be well-formed XML") from None
        return "".join(parts)

    def _places_in_source(self, codes: list[str]) -> list[int]:
        """Equal codes are taken in order, but a closing tag goes with its own opening tag."""
        own_pairs, pairs = tag_pairs(self._codes), tag_pairs(codes)
        closing, unused = set(own_pairs.values()), defaultdict[str, deque[int]](deque)
        for place, code in enumerate(self._codes):
            if place not in closing:
                unused[code].append(place)
        places: dict[int, int] = {}
        for number, code in enumerate(codes):
            if number not in places:
                if not unused[code]:
                    raise UnfitError(_LOST)
                places[number] = unused[code].popleft()
                if number in pairs and places[number] in own_pairs:
                    places[pairs[number]] = own_pairs[places[number]]
        return [places[number] for number in range(len(codes))]

    def _shown(self, parent: Element) -> Iterator[str]:
        yield parent.text or ""
        for element in parent:
            if isinstance(element.tag, str):  # Not a comment.
                yield from self._shown_element(element)
            yield element.tail or ""

    def _shown_element(self, element: Element) -> Iterator[str]:
        name = local_name(element)
        is_protected = element.get("translate") == "no" or element.get("mtype") == "protected"
        if name in _AROUND_TEXT and not is_protected:
            start, end = self._file.tags(element)
            codes = [
                self._data.get(element.get(key, ""), "") for key in ("dataRefStart", "dataRefEnd")
            ]
            if not (all(map(self._is_usable, codes)) and tag_pairs(codes)):
                codes = [f'<g id="{next(self._numbers)}">', "</g>"]
            yield self._code(codes[0], start)
            yield from self._shown(element)
            yield self._code(codes[1], end)
            return
        code = "" if name in _AROUND_TEXT else self._original_code(element)
        if self._is_usable(code):
            pass
        elif name in _OPENING:
            code = f'<bx id="{next(self._numbers)}">'
        elif name in _CLOSING:
            code = "</bx>"
        elif element.get("ctype") == "lb" or element.get("subType") == "xlf:lb":
            code = f'<br id="{next(self._numbers)}"/>'
        else:
            code = f"{{{next(self._numbers)}}}"
        yield self._code(code, self._file.whole(element))

    def _original_code(self, element: Element) -> str:
        own = "".join(map(str, element.itertext())) or self._data.get(element.get("dataRef", ""))
        return own or element.get("equiv-text") or element.get("equiv") or element.get("disp", "")

    def _is_usable(self, code: str) -> bool:
        """Return whether protection would keep the code, and no text could be taken for it."""
        return codes_in(code) == [code] and code not in self._literal

    def _code(self, code: str, markup: str) -> str:
        self._codes.append(code)
        self._markup.append(markup)
        return code


def _own_text(parent: Element) -> Iterator[str]:
    """Yield the segment's text, without the original codes that some elements hold."""
    yield parent.text or ""
    for element in parent:
        if isinstance(element.tag, str) and local_name(element) in _AROUND_TEXT:
            yield from _own_text(element)
        yield element.tail or ""
