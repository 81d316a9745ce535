"""The sentence in a segment of TMX or XLIFF, whose inline tags hold the original's own codes.

A placeholder stays as its code, or as `{1}` if the file does not give the code. A tag that stands
for a space, a break or a letter becomes it. Formatting tags are dropped and counted, or kept.
"""

import html
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lxml.etree import _Element as Element

from damt_bench.datasets.readers.formats.xml_stream import LOST, name_of, single_spaced
from damt_bench.datasets.readers.rows import Findings

_PLACEHOLDERS = ("ph", "x", "ut")
_OPENING = ("bpt", "bx", "sc")
_CLOSING = ("ept", "ex", "ec")
_SPANS = ("g", "pc", "hi")
_MAX_DEPTH = 100

_MEMOQ = re.compile(r'<mq:(?:ch|rxt|rxt-req|nt)\s[^<]*?\bval="([^"]*)"[^<]*>')
_BREAKS = re.compile(
    r"(?:\s|\\[nrt]|</?(?:\w+:)?(?:br|cr|tab|lb|(?:line|soft)-?break)\b[^<>]*>)+", re.IGNORECASE
)
_SEPARATES = re.compile(r"</?(?:br|p|div|li|td|th|tr|h\d)\b|\\(?:line|tab|par)\b", re.IGNORECASE)
_ENTITIES = re.compile(r"(?:&#?\w+;)+")
_TAG = re.compile(r"<(/?)([\w:.-]+)(?:[\s=][^<>]*)?(?<!/)>")
_STYLES = frozenset(["a", "b", "i", "u", "em", "strong", "span", "font", "sub", "sup", "cf"])
_NAMED_CHARACTER = re.compile(r"<(?:\w+:)?(no(?:n)?break(?:ing)?|soft|optional)-?hyphen\s*/>", re.I)
_RTF = re.compile(r"\{\\.*|\\[a-z]+-?\d* ?|\\[~_-]|\\'\w\w|\\u-?\d+.*|}+", re.DOTALL)
_RTF_TOKEN = re.compile(
    r"\\u(-?\d{1,5}) ?(?:\\'\w\w|[^\\{}])?|\\'([0-9a-fA-F]{2})|\\([a-z]+)-?\d* ?|\\(.)|[{}]"
)
_RTF_CHARACTERS = {
    **dict.fromkeys(["line", "tab", "par", "emspace", "enspace"], " "),
    "~": "\xa0",
    "_": "\u2011",
    "emdash": "\u2014",
    "endash": "\u2013",
    "bullet": "\u2022",
    "lquote": "\u2018",
    "rquote": "\u2019",
    "ldblquote": "\u201c",
    "rdblquote": "\u201d",
    "\\": "\\",
    "{": "{",
    "}": "}",
}


class Code(NamedTuple):
    """What a tag stands for in the original document, where the file says so in another place."""

    start: str
    end: str = ""


class InlineTags:
    """Reads the segments of one file."""

    def __init__(self, keep_formatting: bool) -> None:
        self.keep_formatting = keep_formatting
        self.dropped = 0
        self._codes: Mapping[str, Code] = {}
        self._numbers: dict[tuple[bool, str], int] = {}
        self._unnamed = 0
        self._closed: set[str] = set()

    def sentences(
        self, first: Element | None, second: Element | None, codes: Mapping[str, Code] | None = None
    ) -> tuple[str, str]:
        """Both sides of a unit, in which a tag has the same number."""
        self._codes, self._numbers = codes or {}, {}
        return self._sentence(first), self._sentence(second)

    def report(self, findings: Findings) -> None:
        if self.dropped:
            findings.note(f"formatting tags dropped: {self.dropped:,} (--keep-tags keeps them)")

    def _sentence(self, segment: Element | None) -> str:
        if segment is None:
            return ""
        if not len(segment):
            return single_spaced(segment.text or "")
        self._unnamed = 0
        codes = (self._code(tag) for tag in segment.iter() if name_of(tag) in _PLACEHOLDERS)
        self._closed = {tag[2] for code in codes if (tag := _TAG.fullmatch(code)) and tag[1]}
        return single_spaced("".join(self._content(segment, 0)))

    def _content(self, element: Element, depth: int) -> Iterator[str]:
        yield element.text or ""
        for tag in element:
            yield from self._tag(tag, depth + 1) if depth < _MAX_DEPTH else LOST
            yield tag.tail or ""

    def _tag(self, tag: Element, depth: int) -> Iterator[str]:
        name = name_of(tag)
        if name in _SPANS:
            start = self._codes.get(tag.get("dataRefStart") or _trados_key(tag), Code(""))
            end = self._codes.get(tag.get("dataRefEnd", ""), Code(start.end)).start
            yield self._formatting(start.start, tag, closing=False)
            yield from self._content(tag, depth)
            yield self._formatting(end, tag, closing=True)
        elif name in (*_PLACEHOLDERS, *_OPENING, *_CLOSING, "it"):
            flows = list(tag.iterchildren("{*}sub"))
            if name in _PLACEHOLDERS and not flows:
                yield self._placeholder(tag)
                return
            closing = name in _CLOSING or tag.get("pos") in ("end", "close")
            yield self._formatting(self._code(tag), tag, closing)
            # Text inside a code, such as a picture's description or a footnote.
            for flow in () if self.keep_formatting else flows:
                yield from (" ", *self._content(flow, depth), " ")
        elif name == "cp":
            yield _code_point(tag)
        elif not _is_deleted(tag):
            yield from self._content(tag, depth)

    def _code(self, tag: Element) -> str:
        known = self._codes.get(tag.get("dataRef") or _trados_key(tag), Code(""))
        code = (
            code_text(tag)
            or (known.end if name_of(tag) == "ex" else known.start)
            or next(filter(None, map(tag.get, ("equiv-text", "equiv", "disp"))), "")
        )
        return html.unescape(wrapped[1]) if (wrapped := _MEMOQ.fullmatch(code)) else code

    def _placeholder(self, tag: Element) -> str:
        code = self._code(tag)
        kinds = {tag.get(key, "").lower() for key in ("type", "ctype", "subType")}
        if kinds & {"lb", "pb", "cb", "xlf:lb", "xlf:pb", "x-tab", "x-br"}:
            return " "
        if (equivalent := tag.get("equiv-text") or tag.get("equiv") or "").isspace():
            return equivalent
        if not code:
            # A tag of memoQ's with an empty value was a break.
            return " " if tag.text else f"{{{self._number(tag)}}}"
        if _BREAKS.fullmatch(code):
            return code if code == "\xa0" else " "
        if _ENTITIES.fullmatch(code):
            return html.unescape(code)
        if hyphen := _NAMED_CHARACTER.fullmatch(code):
            return "\u2011" if hyphen[1].lower().startswith("no") else ""
        if _RTF.fullmatch(code):
            return _RTF_TOKEN.sub(_rtf_character, code) or self._formatting(code, tag, False)
        markup = _TAG.fullmatch(code)
        is_paired = markup and (markup[2] in self._closed or markup[2].lower() in _STYLES)
        if is_paired or code.startswith("<!--"):
            return self._formatting(code, tag, closing=False)
        return code

    def _formatting(self, code: str, tag: Element, closing: bool) -> str:
        if self.keep_formatting:
            # memoQ writes {} for bold, italic and underline, to open and to close.
            if code in ("", "{}"):
                return "</g>" if closing else f'<g id="{self._number(tag)}">'
            return code
        self.dropped += 1
        return " " if _SEPARATES.search(code) else ""

    def _number(self, tag: Element) -> int:
        name = next(filter(None, map(tag.get, ("x", "id", "i"))), None)
        if name is None:
            self._unnamed += 1
            name = f" {self._unnamed}"
        return self._numbers.setdefault(
            (name_of(tag) in _PLACEHOLDERS, name), len(self._numbers) + 1
        )


def code_text(element: Element) -> str:
    inner = (
        (_code_point(tag) if name_of(tag) == "cp" else "".join(map(str, tag.itertext())))
        + (tag.tail or "")
        for tag in element
    )
    return (element.text or "") + "".join(inner)


def trados_key(identifier: str) -> str:
    """The key of a tag that Trados defines, apart from those of XLIFF 2's original data."""
    return f"tag {identifier}"


def _trados_key(tag: Element) -> str:
    return trados_key(tag.get("id", ""))


def _is_deleted(tag: Element) -> bool:
    """Whether this is a tracked deletion of Trados or memoQ."""
    return tag.get("mtype") == "x-sdl-deleted" or tag.get("{MQXliff}tctype") == "del"


def _code_point(tag: Element) -> str:
    """XLIFF 2 writes so a character that XML forbids. Only white space is of use in a sentence."""
    return " " if tag.get("hex", "").lstrip("0").upper() in ("9", "A", "B", "C", "D") else LOST


def _rtf_character(token: re.Match[str]) -> str:
    if token[1]:
        number = int(token[1]) % 0x10000
        return LOST if 0xD800 <= number <= 0xDFFF else chr(number)
    if token[2]:
        return bytes.fromhex(token[2]).decode("cp1252", "replace").replace("\ufffd", LOST)
    return _RTF_CHARACTERS.get(token[3] or token[4], "")
