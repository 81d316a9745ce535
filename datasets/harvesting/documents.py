"""The paragraphs of a text, HTML, Word or PDF file.

Each reader lists what it understands, and writes `characters.UNREADABLE` for anything else.
"""

from collections import Counter
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting.characters import plain
from damt_bench.datasets.harvesting.pdf_lines import pdf_lines
from damt_bench.datasets.harvesting.word_text import word_paragraphs
from damt_bench.datasets.harvesting.wrapped_lines import is_wrapped, unwrapped
from damt_bench.datasets.readers.limits import MAX_LINE_CHARACTERS
from damt_bench.datasets.readers.lines import read_lines

MAX_DOCUMENT_BYTES = 200 << 20

_FORMATS = {".txt": "text", ".text": "text", ".md": "text", ".docx": "word", ".pdf": "pdf"}
_FORMATS |= dict.fromkeys((".html", ".htm", ".xhtml"), "html")
_OTHER_ENDINGS = ".doc .odt .rtf .pptx .xlsx .epub .xml .tmx .xlf .xliff .csv .tsv .json .po .zip"


class NoTextError(InputError):
    """A document has nothing to read, as a scan has."""


def format_of(path: Path) -> str | None:
    """Return `text`, `html`, `word`, `pdf` or `other`, or None if the name does not say."""
    if path.suffix.lower() in _OTHER_ENDINGS.split():
        return "other"
    # The language may come last, as in index.html.de.
    return _FORMATS.get(path.suffix.lower()) or _FORMATS.get(Path(path.stem).suffix.lower())


def read_paragraphs(
    path: Path, encoding: str | None = None, dropped: Counter[str] | None = None
) -> list[str]:
    """Return a document's paragraphs. Hidden text and running heads are counted in `dropped`."""
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path} has more than {MAX_DOCUMENT_BYTES >> 20} MiB. Split it.")
    dropped = Counter() if dropped is None else dropped
    match format_of(path):
        case "other":
            raise InputError(f"{path} cannot be aligned. Save it as text, HTML, .docx or PDF.")
        case "html":
            from damt_bench.datasets.harvesting.markup import html_paragraphs, read_page

            texts = [text for _, text in html_paragraphs(read_page(path, encoding), dropped)]
        case "word":
            texts = word_paragraphs(path, dropped)
        case "pdf":
            texts = unwrapped(pdf_lines(path, dropped))
        case _:
            lines = [line.strip() for line in read_lines(path, encoding or "utf-8")]
            texts = unwrapped(lines) if is_wrapped(lines) else lines
    if too_long := next((text for text in texts if len(text) > MAX_LINE_CHARACTERS), None):
        raise InputError(
            f"{path} has a paragraph of more than {MAX_LINE_CHARACTERS:,} characters, which "
            f"starts with {too_long[:40]!r}. Split it."
        )
    if not (paragraphs := list(filter(None, map(plain, texts)))):
        cure = " If it is a scan, give it a text layer by OCR." if format_of(path) == "pdf" else ""
        raise NoTextError(f"{path} has no text.{cure}")
    return paragraphs
