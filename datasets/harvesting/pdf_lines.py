"""The lines of a PDF's text layer, in reading order.

pdfminer finds spaces by the gaps between letters. pypdf loses those of many files made by TeX.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from pdfminer.high_level import extract_pages
from pdfminer.layout import LAParams, LTChar, LTContainer, LTTextLine

from damt_bench.base.errors import InputError

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_UNKNOWN_LETTER = re.compile(r"\(cid:\d+\)")
_SAME_ROW_POINTS = 3
_SAME_SIZE_POINTS = 0.6


class _Line(NamedTuple):
    text: str
    bottom: float
    font_size: float

    def pattern(self) -> tuple[int, str]:
        """The same for a running head on each of its pages."""
        return round(self.bottom), re.sub(r"\d+", "0", self.text)


def read_pdf_lines(path: Path) -> list[str]:
    """Without page numbers and running heads. An empty line marks a change of font size."""
    logging.getLogger("pdfminer").setLevel(logging.ERROR)
    try:
        pages = [list(_lines(it)) for it in extract_pages(path, laparams=LAParams(all_texts=True))]
    except Exception as error:  # pdfminer lets many kinds through from a damaged file.
        raise InputError(
            f"{path} cannot be read as PDF ({type(error).__name__}). Save it again, with no "
            "password."
        ) from None
    lines = list(_without_running_heads(pages))
    texts = [line.text for line in lines[:1]]
    for before, line in pairwise(lines):
        is_same_size = abs(line.font_size - before.font_size) < _SAME_SIZE_POINTS
        texts += [line.text] if is_same_size else ["", line.text]
    return texts


def _lines(item: object) -> Iterator[_Line]:
    if isinstance(item, LTTextLine):
        # A font may not say which letter a shape is.
        text = _UNKNOWN_LETTER.sub("\ufffd", item.get_text()).translate(_LIGATURES).strip()
        if text.strip("\ufffd "):
            sizes = [letter.size for letter in item if isinstance(letter, LTChar)]
            yield _Line(text, item.y0, median(sizes))
    elif isinstance(item, LTContainer):
        for child in item:
            yield from _lines(child)


def _without_running_heads(pages: Sequence[list[_Line]]) -> Iterator[_Line]:
    """A page's top or bottom row goes if it has a bare number, or a line that recurs there."""
    edges = [_edge_rows(page) for page in pages]
    counts = Counter(
        pattern for rows in edges for pattern in {line.pattern() for row in rows for line in row}
    )
    for page, rows in zip(pages, edges, strict=True):
        heads = [
            row
            for row in rows
            if any(it.text.strip("-– ").isdigit() or counts[it.pattern()] > 1 for it in row)
        ]
        yield from (line for line in page if not any(line in row for row in heads))


def _edge_rows(page: Sequence[_Line]) -> list[list[_Line]]:
    heights = sorted(line.bottom for line in page)
    return [
        [line for line in page if abs(line.bottom - edge) < _SAME_ROW_POINTS]
        for edge in (*heights[:1], *heights[-1:])
    ]
