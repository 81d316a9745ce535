"""The paragraphs of a text, HTML, Word or PDF file."""

import re
import zipfile
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import regex

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting.markup import html_paragraphs, parse_page
from damt_bench.datasets.readers.limits import check_unpacked_size
from damt_bench.datasets.readers.lines import read_lines, undecodable, unknown_encoding
from damt_bench.datasets.text.writing import UNSPACED_LETTER

MAX_DOCUMENT_BYTES = 200 << 20

_TEXT_ENDINGS = (".txt", ".text", ".md")
_OTHER_FORMATS = ".doc .odt .rtf .pptx .xlsx .epub .xml .tmx .xlf .xliff .csv .tsv .json .po .zip"
_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal};:…][\s\p{Pe}\p{Pf}\p{Pi}\"']*$")
_BULLET = re.compile(r"[•▪◦●■*\uf0b7\ufffd-]\s+")
_WIDEST_WRAPPED_LINE = 135


class NoTextError(InputError):
    """A document with nothing to read, such as a scan."""


def is_document(path: Path) -> bool:
    return bool(_reader(path)) or path.suffix.lower() in _TEXT_ENDINGS


def is_plain_text(path: Path) -> bool:
    return not _reader(path) and path.suffix.lower() not in _OTHER_FORMATS.split()


def read_paragraphs(path: Path, encoding: str | None = None) -> list[str]:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path} has more than {MAX_DOCUMENT_BYTES >> 20} MiB. Split it.")
    if not _reader(path) and not is_plain_text(path):
        raise InputError(f"{path} cannot be aligned. Save it as text, HTML, .docx or PDF.")
    read = (_reader(path) or _text)(path, encoding)
    # A soft hyphen only says where a word may be broken.
    paragraphs = list(filter(None, (" ".join(it.replace("\xad", "").split()) for it in read)))
    if not paragraphs:
        cure = " If it is a scan, give it a text layer by OCR." * (_reader(path) is _pdf)
        raise NoTextError(f"{path} has no text.{cure}")
    return paragraphs


def _reader(path: Path) -> Callable[[Path, str | None], list[str]] | None:
    readers = {".html": _html, ".htm": _html, ".xhtml": _html, ".docx": _word, ".pdf": _pdf}
    # The language may come last, as in index.html.de.
    endings = [it.lower() for it in path.suffixes[-2:]]
    if path.suffix.lower() in (*_TEXT_ENDINGS, *_OTHER_FORMATS.split()):
        return None
    return next((readers[it] for it in reversed(endings) if it in readers), None)


def _text(path: Path, encoding: str | None) -> list[str]:
    """A line is a paragraph, unless the text is wrapped."""
    lines = [line.strip() for line in read_lines(path, encoding or "utf-8")]
    width = _width(lines)
    continued = [
        following
        for line, following in pairwise(lines)
        if _is_full(line, following, width) and not _SENTENCE_END.search(line[-12:])
    ]
    followed = sum(bool(line and following) for line, following in pairwise(lines))
    # In a short text, a heading or two prove nothing.
    is_shown = len(continued) > 2 or any(line[0].islower() for line in continued)
    wrapped = 30 <= width <= _WIDEST_WRAPPED_LINE and 2 * len(continued) >= followed and is_shown
    return _unwrapped(lines) if wrapped else lines


def _html(path: Path, encoding: str | None) -> list[str]:
    from w3lib.encoding import html_to_unicode, resolve_encoding

    if encoding and not resolve_encoding(encoding):
        raise unknown_encoding(encoding)
    content = path.read_bytes()
    used, page = html_to_unicode(encoding and f"text/html; charset={encoding}", content)
    if "\ufffd" in page and "\ufffd".encode() not in content:
        raise undecodable(str(path), page.partition("\ufffd")[0].count("\n") + 1, used)
    return html_paragraphs(parse_page(page))


def _word(path: Path, _: str | None) -> list[str]:
    """The body with its tables, as it reads once tracked changes are accepted."""
    import docx

    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked_size(str(path), path.stat().st_size, unpacked)
        body = docx.Document(str(path)).element.body
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError(
            f"{path} is no .docx file, or is damaged or locked. Save it again, with no password."
        ) from None
    # A text box is stored twice, and inside the paragraph that it is anchored to.
    for unwanted in body.xpath(".//*[local-name()='Fallback'] | .//w:del | .//w:moveFrom"):
        unwanted.getparent().remove(unwanted)
    return [
        "".join(run.text for run in paragraph.xpath("w:r | */w:r | */*/w:r"))
        for paragraph in body.xpath(".//w:p")
    ]


def _pdf(path: Path, _: str | None) -> list[str]:
    from damt_bench.datasets.harvesting.pdf_lines import read_pdf_lines

    return _unwrapped(read_pdf_lines(path))


def _width(lines: Sequence[str]) -> int:
    lengths = sorted(len(line) for line in lines if line)
    return lengths[len(lengths) * 9 // 10] if lengths else 0


def _is_full(line: str, following: str, width: int) -> bool:
    """Whether the next line's first word would not have fitted, give or take a font's widths."""
    if not line or not following or _BULLET.match(following):
        return False
    word = following[0] if UNSPACED_LETTER.match(following) else following.split()[0]
    return len(line) + 1 + len(word) > 0.85 * width


def _unwrapped(lines: Sequence[str]) -> list[str]:
    width = _width(lines)
    paragraphs: list[list[str]] = []
    for before, line in pairwise(["", *lines]):
        if not (_is_full(before, line, width) or (before and line[:1].islower())):
            paragraphs.append([line[bullet.end() :] if (bullet := _BULLET.match(line)) else line])
        elif regex.search(r"\p{L}[-\xad]$", before[-2:]):
            # Before a capital or a digit, the hyphen is the word's own.
            paragraphs[-1][-1] = paragraphs[-1][-1][: -1 if line[0].islower() else None]
            paragraphs[-1].append(line)
        else:
            paragraphs[-1].append(line if UNSPACED_LETTER.match(line) else f" {line}")
    return ["".join(paragraph) for paragraph in paragraphs]
