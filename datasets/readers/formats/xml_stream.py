"""The elements of an XML file, one at a time. No DTD is loaded, and nothing is fetched.

Translators' tools write characters that XML forbids. libxml2 can recover from one, but then deletes
every later `&amp;` and `&lt;`, and reports only a hundred errors. So such characters are mended or
marked before it sees them, and it parses strictly, which also refuses a file that is cut short.
"""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from html.entities import html5
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.limits import MAX_HELD_MIB, MAX_NESTING
from damt_bench.datasets.readers.lines import open_bytes, undecodable, unknown_encoding
from damt_bench.datasets.readers.rows import LOST, Findings

_TOO_DEEP = etree.XPath("/".join("*" * MAX_NESTING))
_NESTED = f"tags are nested over {MAX_NESTING} deep. Close or remove them."
_CHUNK_CHARACTERS = 1 << 16
_MARK_LOST = "damt-bench-mark-lost"
codecs.register_error(_MARK_LOST, lambda error: (LOST, error.end))

# How a file states its encoding, from appendix F of the XML specification.
_FIRST_BYTES = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
_DECLARED = re.compile(rb"""\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)""")
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*>")

_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Word writes these for a line break, a page break, a hyphen that never breaks and one that may.
_MEANT = {"\x0b": " ", "\x0c": " ", "\x1e": "\u2011", "\x1f": ""}
_VERBATIM = re.compile(r"<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)|<\?.*?(?:\?>|\Z)", re.DOTALL)
_NUMBER = re.compile(r"&#(?:x0*([0-9a-fA-F]{1,6})|0*([0-9]{1,7}));")
_SUSPECT = re.compile(
    rf"{_VERBATIM.pattern}|{_NUMBER.pattern}(?:{_NUMBER.pattern})*"
    r"""|&(?!(?:amp|lt|gt|quot|apos);)(?:\w+;)?|<(?![/!?])(?![^\W\d][^<>"']*+[>"'])|]]>""",
    re.DOTALL,
)


def elements(
    path: Path, names: Sequence[str], encoding: str | None, findings: Findings
) -> Iterator[Element]:
    """Yield each element of these names. It is emptied when the next one is asked for."""
    parser = etree.XMLPullParser(
        tag=[f"{{*}}{name}" for name in names],
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
        # Trados embeds the whole original document as one text.
        huge_tree=True,
    )
    mender = _Mender()
    try:
        for piece in _whole_tags(_decoded(path, encoding), path):
            parser.feed(mender.mend(piece).encode())
            for _, element in parser.read_events():
                assert isinstance(element, Element)
                if _TOO_DEEP(element):
                    raise InputError(f"{path}, line {element.sourceline}: {_NESTED}")
                yield element
                element.clear()
                while element.getprevious() is not None and element.getparent() is not None:
                    del element.getparent()[0]  # type: ignore[union-attr]
        parser.close()
    except etree.XMLSyntaxError as error:
        reason = re.sub(r", line \d+, column \d+$", "", error.msg).strip()
        if "depth" in reason:
            raise InputError(f"{path}, line {error.lineno}: {_NESTED}") from None
        raise InputError(
            f"{path}, line {error.lineno or 1}: not well-formed XML ({reason}). Repair that line "
            "or, if the file was cut short, export or copy it again."
        ) from None
    if mender.count:
        findings.note(f"characters that XML forbids, read as what they stand for: {mender.count:,}")


def name_of(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def child(element: Element, name: str) -> Element | None:
    return next(element.iterchildren(f"{{*}}{name}"), None)


def plain_text(element: Element) -> str:
    return single_spaced("".join(map(str, element.itertext()))).strip(" ")


def single_spaced(text: str) -> str:
    return re.sub(r"[ \t\r\n]+", " ", text)


def _decoded(path: Path, encoding: str | None) -> Iterator[str]:
    """Yield the file's text, without its declaration. A stray byte is marked as lost."""
    with open_bytes(path) as stream:
        assert isinstance(stream, io.BufferedReader)
        encoding = encoding or _stated_encoding(stream.peek(1024), path)
        try:
            text = io.TextIOWrapper(stream, encoding, _MARK_LOST)
            chunk = text.read(_CHUNK_CHARACTERS).removeprefix("\ufeff")
        except LookupError:
            raise unknown_encoding(encoding) from None
        except UnicodeError:
            raise undecodable(str(path), 1, encoding) from None
        if "\0" in chunk[:4] or (chunk and not chunk.lstrip()[:1].isascii()):
            raise undecodable(str(path), 1, encoding)
        chunk = _DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), chunk)
        lost = sound = 0
        first_lost_line = 1
        while chunk:
            if not lost:
                first_lost_line += chunk.partition(LOST)[0].count("\n")
            lost += chunk.count(LOST)
            sound += len(chunk) - len(chunk.encode("ascii", "ignore")) - chunk.count(LOST)
            following = text.read(_CHUNK_CHARACTERS)
            # In the wrong encoding, most characters beyond ASCII fail, and not a stray few.
            if lost > sound and (lost > 100 or not following):
                raise undecodable(str(path), first_lost_line, encoding)
            yield chunk
            chunk = following


def _stated_encoding(start: bytes, path: Path) -> str:
    for first_bytes, encoding in _FIRST_BYTES.items():
        if start.startswith(first_bytes):
            return encoding
    declared = found[1].decode() if (found := _DECLARED.match(start)) else "utf-8"
    try:
        if "<".encode(declared) == b"<":
            return declared
        problem = "is not saved in it"
    except (LookupError, UnicodeError):
        problem = "no encoding has that name"
    raise InputError(
        f"{path}, line 1: the file declares the encoding {declared}, but {problem}. Correct the "
        "declaration, or name the real one, as in --encoding utf-8."
    )


def _whole_tags(chunks: Iterator[str], path: Path) -> Iterator[str]:
    """Yield the same text, cut only before a tag."""
    held, retry_at = "", 0
    for chunk in chunks:
        held += chunk
        if len(held) > MAX_HELD_MIB << 20:
            raise InputError(
                f"{path} has more than {MAX_HELD_MIB} MiB of text in one element. "
                "Export it without embedded files."
            )
        if len(held) >= retry_at:
            cut = max(held.rfind("<"), 0)
            cut = next((v.start() for v in _VERBATIM.finditer(held) if v.end() > cut), cut)
            yield held[:cut]
            held = held[cut:]
            retry_at = 2 * len(held)
    yield held.rstrip("\0\x1a")


class _Mender:
    """Rewrites what XML forbids as what it stands for, or else as `LOST`."""

    def __init__(self) -> None:
        self.count = 0

    def mend(self, text: str) -> str:
        return _SUSPECT.sub(self._markup, _FORBIDDEN.sub(self._character, text))

    def _character(self, found: re.Match[str]) -> str:
        self.count += found[0] in _MEANT
        return _MEANT.get(found[0], LOST)

    def _markup(self, found: re.Match[str]) -> str:
        text = found[0]
        if text.startswith(("<!", "<?")):
            return text
        if text.startswith("&#"):
            numbers = [int(x, 16) if x else int(d) for x, d in _NUMBER.findall(text)]
            meant = "".join(chr(number) if number <= 0x10FFFF else LOST for number in numbers)
            # Java and .NET write a character past U+FFFF as its two surrogates.
            meant = meant.encode("utf-16", "surrogatepass").decode("utf-16", _MARK_LOST)
            self.count += len(numbers) - len(meant)
            meant = _FORBIDDEN.sub(self._character, meant)
        else:
            # An entity that HTML does not know stays as it is written, and is never expanded.
            meant = html5.get(text[1:], text)
            self.count += 1
        return "".join(f"&#{ord(character)};" for character in meant)
