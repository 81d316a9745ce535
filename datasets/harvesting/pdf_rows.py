"""A program that prints the rows of each page of a PDF, as JSON.

PDFium gives the characters and their places. It unpacks a stream of any size, so it runs in this
process of its own. The arguments are the file, and limits on memory in bytes and time in seconds.
"""

import json
import re
import resource
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress
from ctypes import c_double, create_string_buffer
from itertools import groupby, pairwise
from statistics import median_high, median_low
from typing import NamedTuple

import pypdfium2
import regex
from pypdfium2 import raw

from damt_bench.datasets.harvesting.characters import UNREADABLE, as_shown

_ACCENTS = str.maketrans(
    "`´ˆ˜¯˘˙¨˚˝ˇ¸˛",
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
)
_LETTER = regex.compile(r"\p{L}(?<!\p{Lm})")
_LAM_ALEF = re.compile("[\u0622\u0623\u0625\u0627]\u0644")
_BRACKETS = str.maketrans("()[]", ")(][")
_MARK = regex.compile(r"[\u0300-\u036f\u0591-\u07ff](?<=\p{Mn})")
_RIGHT_TO_LEFT = r"\p{bc=R}\p{bc=AL}"
# What keeps its own direction in a right-to-left line: Latin words, a number, or one letter.
_UNIT = regex.compile(
    rf"\p{{bc=L}}(?:[^{_RIGHT_TO_LEFT}]*[\p{{bc=L}}\d])?|\d+(?:[.,:/٫٬-]\d+)*%?|.\p{{M}}*"
)
_SYMBOL_FONT = re.compile(rb"(\w+\+)?(Open)?Symbol(MT)?")
_OVER_LIMIT = 3


class _Glyph(NamedTuple):
    """A character and its place, in points."""

    text: str
    left: float
    right: float
    baseline: float
    size: float


def _glyphs(page: pypdfium2.PdfTextPage) -> Iterator[_Glyph]:
    """Yield the characters in the file's order, with places measured along their own baseline."""
    x, y, matrix, box = c_double(), c_double(), raw.FS_MATRIX(), raw.FS_RECTF()
    font = create_string_buffer(256)
    for index in range(page.count_chars()):
        text = chr(raw.FPDFText_GetUnicode(page, index))
        text = "-" if text == "\xad" or raw.FPDFText_IsHyphen(page, index) else text
        if raw.FPDFText_IsGenerated(page, index):
            yield _Glyph(" " if text == " " else "", 0, 0, 0, 0)
            continue
        raw.FPDFText_GetCharOrigin(page, index, x, y)
        raw.FPDFText_GetMatrix(page, index, matrix)
        raw.FPDFText_GetLooseCharBox(page, index, box)
        turn = (direction := complex(matrix.a, matrix.b) or 1) / abs(direction)
        corners = complex(box.left, box.bottom) / turn, complex(box.right, box.top) / turn
        left, right = sorted(corner.real for corner in corners)
        size = abs(raw.FPDFText_GetFontSize(page, index) * complex(matrix.c, matrix.d))
        raw.FPDFText_GetFontInfo(page, index, font, len(font), None)
        if raw.FPDFText_HasUnicodeMapError(page, index):
            text = UNREADABLE
        elif _SYMBOL_FONT.fullmatch(font.value) and re.match("[A-Za-z\uf020-\uf0ff]", text):
            text = as_shown(text, "Symbol")  # Word and LibreOffice may store its µ as m.
        yield _Glyph(text, left, right, (complex(x.value, y.value) / turn).imag, size)


def _rows(page: pypdfium2.PdfTextPage) -> Iterator[list[_Glyph]]:
    """Yield each run of glyphs that share a baseline, with their superscripts and subscripts."""
    row: list[_Glyph] = []
    for glyph in _glyphs(page):
        if not glyph.size:  # PDFium inferred it from a gap, so it has no place of its own.
            row += [last._replace(text=glyph.text, left=last.right) for last in row[-1:]]
        elif row and abs(glyph.baseline - row[0].baseline) > 0.7 * max(glyph.size, row[0].size):
            yield row
            row = [glyph]
        elif row and glyph[1:] == row[-1][1:] and regex.match(r"\p{bc=AL}", glyph.text):
            # A ligature's letters come in no sure order, but lam and alef have only one.
            letters = "".join(sorted(row.pop().text + glyph.text))
            row.append(glyph._replace(text=letters if _LAM_ALEF.fullmatch(letters) else UNREADABLE))
        else:
            row.append(glyph)
    yield row


def _with_marks(row: list[_Glyph]) -> list[_Glyph]:
    """Join each accent, and each Hebrew or Arabic vowel, to the letter that it is drawn on."""
    for index, glyph in enumerate(row):
        if _MARK.match(mark := glyph.text.translate(_ACCENTS)):
            middle = (glyph.left + glyph.right) / 2
            for place, letter in enumerate(row):
                if letter.left < middle <= letter.right and _LETTER.match(letter.text):
                    text = unicodedata.normalize("NFC", letter.text.replace("ı", "i") + mark)
                    row[place], row[index] = letter._replace(text=text), glyph._replace(text="")
                    # PDFium may have taken the distance from the accent for a space.
                    for near in range(max(0, index - 1), min(index + 2, len(row))):
                        if row[near].text == " " and row[near].left == row[near].right:
                            row[near] = row[near]._replace(text="")
                    break
    return [glyph for glyph in row if glyph.text]


def _read_row(row: list[_Glyph]) -> tuple[float, float, list[str]]:
    """Return a row's baseline, its font size, and its texts between wide gaps."""
    size = median_high(glyph.size for glyph in row)
    baseline = median_low(glyph.baseline for glyph in row if glyph.size >= size)
    letters = "".join(glyph.text for glyph in row)
    right_to_left = len(regex.findall(f"[{_RIGHT_TO_LEFT}]", letters))
    if right_to_left:  # PDFium's own order misplaces numbers, brackets and Latin words.
        row = sorted(row, key=lambda glyph: glyph.left + glyph.right)

    def alignment(glyph: _Glyph) -> str:
        shift = (glyph.baseline - baseline) / size if glyph.size < 0.9 * size else 0
        return "sup" if shift > 0.15 else "sub" if shift < -0.05 else ""

    spaced = row[:1]
    for before, glyph in pairwise(row):
        gap = (glyph.left - before.right) / size
        if gap > 0.2:
            spaced.append(glyph._replace(text="\t" if gap > 1.2 else " "))
        spaced.append(glyph)
    text = "".join(
        as_shown("".join(glyph.text for glyph in run), alignment=key)
        for key, run in groupby(spaced, alignment)
    )
    if 2 * right_to_left > len(regex.findall(r"\p{bc=L}", letters)):
        text = _from_the_right(text)
    elif right_to_left:
        stretch = rf"[{_RIGHT_TO_LEFT}](?:\P{{bc=L}}*[{_RIGHT_TO_LEFT}])?\p{{M}}*"
        text = regex.sub(stretch, lambda found: _from_the_right(found[0]), text)
    return baseline, size, [" ".join(cell.split()) for cell in text.split("\t") if cell.strip()]


def _from_the_right(drawn: str) -> str:
    """Return text in reading order. Only some programs store its brackets mirrored."""
    text = "".join(reversed(_UNIT.findall(drawn)))
    mirrored = r"(?<!\S)[)\]](?=\w)|(?<=\S)[(\[](?!\w)"
    return regex.sub(mirrored, lambda bracket: bracket[0].translate(_BRACKETS), text)


def _page_rows(page: pypdfium2.PdfPage) -> list[tuple[float, float, list[str]]]:
    with closing(page):
        rows = [_with_marks(row) for row in _rows(page.get_textpage())]
    return [_read_row(row) for row in rows if any(glyph.text.strip() for glyph in row)]


if __name__ == "__main__":
    limits = resource.RLIMIT_DATA, resource.RLIMIT_CPU, resource.RLIMIT_CORE
    for limit, value in zip(limits, map(int, [*sys.argv[2:], "0"]), strict=True):
        with suppress(ValueError):  # A lower limit is in force already.
            resource.setrlimit(limit, (value, value))
    try:
        pages = [_page_rows(page) for page in pypdfium2.PdfDocument(sys.argv[1])]
        print(json.dumps(pages, allow_nan=False))
    except MemoryError:
        sys.exit(_OVER_LIMIT)
