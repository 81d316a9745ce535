"""The sentence in a segment of TMX or XLIFF, whose inline tags hold the original's own codes.

A placeholder stays as its code, or as `{1}` if the file does not give the code. A tag that stands
for a space, a break or a letter becomes it. Formatting tags are dropped and counted, or kept.
Any other markup becomes `UNKNOWN_MARKUP`, which leaves its unit out.
"""

import html
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from lxml.etree import _Element as Element

from damt_bench.datasets.readers.formats.xml_stream import name_of, single_spaced
from damt_bench.datasets.readers.rows import LOST, UNKNOWN_MARKUP, Findings
from damt_bench.datasets.text.superscripts import lowered, raised

_PLACEHOLDERS = ("ph", "x", "ut")
_OPENING, _CLOSING = ("bpt", "bx", "sc"), ("ept", "ex", "ec")
_SPANS = ("g", "pc", "hi")
# Vendors' kinds of mark begin with x- or a prefix. Those of the standards leave the text as it is.
_ANNOTATION = re.compile(r"(?!x-)[\w-]*|x-sdl-(feedback-)?(added|comment|location)|(x-)?its.*|ins")
_DELETION = re.compile("x-sdl-(feedback-)?deleted|del")

# While a sentence is read, these characters stand where formatting tags were dropped.
_RAISE, _LOWER, _OPEN, _CLOSE = "\ufdd2\ufdd3\ufdd4\ufdd5"
_SHIFTS = re.compile(
    r"(?i)(?:(?:^<|^x-|^|\\)(?:su(p)(?:er)?|sub)\b|\{(?:(\^)|_)>|\b(?:su(p)er|sub)script\b"
    r"""|vertical-align:\s*(?:su(p)er|sub))(?!=["']?(?:false|off|0)|0)"""
)
_SHIFTED = re.compile(f"([{_RAISE}{_LOWER}]){_OPEN}*+([^{_RAISE}-{_CLOSE}]*+)({_CLOSE}|$)")
# An unnamed format between two digits may have been a power or a footnote's mark.
_UNSURE = re.compile(f"[{_RAISE}{_LOWER}]|[\\d⁰¹²³⁴-⁹₀-₉][.,]?[{_OPEN}{_CLOSE}]++[-\u2212]?\\d")
_PHRASE_TAG = re.compile(r"\{([biu^_]+|\d+)>|<([biu^_]+|\d+)\}")
_CODE_IN_HINT = re.compile(r"[$%]?\{.*\}|%\S+|<.*>|&#?\w+;|\\[nrt]|\W+", re.DOTALL)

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
        self.is_phrase = False
        """Whether formatting is written into the text, as in Phrase's `{b>bold<b}`."""
        self.dropped = 0
        self._codes: Mapping[str, Code] = {}
        self._numbers: dict[tuple[bool, str], int] = {}
        self._hints: dict[tuple[str, str], str] = {}
        self._unnamed = 0
        self._closed: set[str] = set()

    def sentences(
        self, first: Element | None, second: Element | None, codes: Mapping[str, Code] | None = None
    ) -> tuple[str, str]:
        """Return both sides of a unit, in which a tag has the same number and the same text."""
        self._codes, self._numbers, self._hints = codes or {}, {}, {}
        return self._sentence(first), self._sentence(second)

    def report(self, findings: Findings) -> None:
        if self.dropped:
            findings.note(f"formatting tags dropped: {self.dropped:,} (--keep-tags keeps them)")

    def _sentence(self, segment: Element | None) -> str:
        if segment is None:
            return ""
        if not len(segment) and not self.is_phrase:
            return single_spaced(segment.text or "")
        self._unnamed = 0
        codes = (self._code(tag) for tag in segment.iter() if name_of(tag) in _PLACEHOLDERS)
        self._closed = {tag[2] for code in codes if (tag := _TAG.fullmatch(code)) and tag[1]}
        text = "".join(self._content(segment))
        if self.is_phrase:
            text = _PHRASE_TAG.sub(self._phrase_tag, text.replace("{j}", " "))
        text = _UNSURE.sub(UNKNOWN_MARKUP, _SHIFTED.sub(_shifted, text))
        return single_spaced(text.replace(_OPEN, "").replace(_CLOSE, ""))

    def _content(self, element: Element) -> Iterator[str]:
        yield element.text or ""
        for tag in element:
            yield from self._tag(tag)
            yield tag.tail or ""

    def _tag(self, tag: Element) -> Iterator[str]:
        name = name_of(tag)
        # XLIFF 2's empty <em> ends an annotation, and is no emphasis.
        if name in _SPANS or (name in _STYLES and "startRef" not in tag.attrib):
            bare = Code("") if name in _SPANS else Code(f"<{name}>", f"</{name}>")
            start = self._codes.get(tag.get("dataRefStart") or trados_key(tag), bare)
            end = self._codes.get(tag.get("dataRefEnd", ""), Code(start.end)).start
            yield self._formatting(start.start or tag.get("dispStart", ""), tag, closing=False)
            yield from self._content(tag)
            yield self._formatting(end or tag.get("dispEnd", ""), tag, closing=True)
        elif name in (*_PLACEHOLDERS, *_OPENING, *_CLOSING, "it"):
            flows = list(tag.iterchildren("{*}sub"))
            if name in _PLACEHOLDERS and not flows:
                yield self._placeholder(tag)
                return
            closing = name in _CLOSING or tag.get("pos") in ("end", "close")
            yield self._formatting(self._code(tag), tag, closing)
            # This is text inside a code, such as a picture's description or a footnote.
            for flow in () if self.keep_formatting else flows:
                yield from (" ", *self._content(flow), " ")
        elif name in ("cp", "br"):
            yield " " if name == "br" else _code_point(tag)
        else:
            kind = tag.get("{MQXliff}tctype") or tag.get("mtype") or tag.get("type", "")
            if name != "mrk" or not _DELETION.fullmatch(kind):
                is_known = name in ("mrk", "sm", "em") and _ANNOTATION.fullmatch(kind)
                yield from self._content(tag) if is_known else UNKNOWN_MARKUP

    def _code(self, tag: Element) -> str:
        known = self._codes.get(tag.get("dataRef") or trados_key(tag), Code(""))
        code = code_text(tag) or (known.end if name_of(tag) == "ex" else known.start)
        if not code:
            # A hint may be stale, cut or a bare name. That of the first side holds for both.
            hints = (tag.get(key, "") for key in ("equiv-text", "disp", "equiv"))
            code = next(filter(_CODE_IN_HINT.fullmatch, hints), "")
            if identifier := _identifier(tag):
                code = self._hints.setdefault((name_of(tag), identifier), code)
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
            if text := _RTF_TOKEN.sub(_rtf_character, code):
                return f"{_dropped(code, closing=False)}{text}{_CLOSE}" if "{" in code else text
            return self._formatting(code, tag, closing=code.startswith(("}", "\\nosuper")))
        markup = _TAG.fullmatch(code)
        is_paired = markup and (markup[2] in self._closed or markup[2].lower() in _STYLES)
        if is_paired or code.startswith("<!--"):
            return self._formatting(code, tag, closing=code.startswith("</"))
        return code

    def _formatting(self, code: str, tag: Element, closing: bool) -> str:
        if self.keep_formatting:
            # memoQ writes {} for bold, italic and underline, to open and to close.
            if code in ("", "{}"):
                return "</g>" if closing else f'<g id="{self._number(tag)}">'
            return code
        self.dropped += 1
        kinds = (tag.get(key, "") for key in ("ctype", "type", "subType"))
        return _dropped(next(filter(_SHIFTS.search, kinds), code), closing)

    def _phrase_tag(self, tag: re.Match[str]) -> str:
        if self.keep_formatting:
            number = self._numbers.setdefault((False, tag[1] or tag[2]), len(self._numbers) + 1)
            return f'<g id="{number}">' if tag[1] else "</g>"
        self.dropped += 1
        return _dropped(re.sub("[biu]", "", tag[0]), closing=not tag[1])

    def _number(self, tag: Element) -> int:
        if not (name := _identifier(tag)):
            self._unnamed += 1
            name = f" {self._unnamed}"
        key = name_of(tag) in _PLACEHOLDERS, name
        return self._numbers.setdefault(key, len(self._numbers) + 1)


def code_text(element: Element) -> str:
    inner = (
        (_code_point(tag) if name_of(tag) == "cp" else "".join(map(str, tag.itertext())))
        + (tag.tail or "")
        for tag in element
    )
    return (element.text or "") + "".join(inner)


def trados_key(tag: Element) -> str:
    """Return the key of a tag that Trados defines, unlike any key of XLIFF 2's original data."""
    return f"tag {tag.get('id', '')}"


def _identifier(tag: Element) -> str:
    """Return what names a tag on both sides. Angular's XLIFF 2 has it in capitals in `equiv`."""
    equiv = tag.get("equiv", "")
    return equiv if equiv.isupper() else next(filter(None, map(tag.get, ("x", "id", "i"))), "")


def _dropped(code: str, closing: bool) -> str:
    """Return what stands in the place of a formatting tag until its sentence is whole."""
    space = " " if _SEPARATES.search(code) else ""
    if closing or not (shift := _SHIFTS.search(code)):
        return space + (_CLOSE if closing else _OPEN)
    return space + (_RAISE if any(shift.groups()) else _LOWER)


def _shifted(run: re.Match[str]) -> str:
    text = (raised if run[1] == _RAISE else lowered)(run[2])
    return UNKNOWN_MARKUP if text is None else text + run[3]


def _code_point(tag: Element) -> str:
    """Read XLIFF 2's tag for a character that XML forbids. Only white space is of use here."""
    return " " if tag.get("hex", "").lstrip("0").upper() in ("9", "A", "B", "C", "D") else LOST


def _rtf_character(token: re.Match[str]) -> str:
    if token[1]:
        number = int(token[1]) % 0x10000
        return LOST if 0xD800 <= number <= 0xDFFF else chr(number)
    if token[2]:
        return bytes.fromhex(token[2]).decode("cp1252", "replace").replace("\ufffd", LOST)
    return _RTF_CHARACTERS.get(token[3] or token[4], "")
