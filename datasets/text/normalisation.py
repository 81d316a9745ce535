"""The one normal form of all text, and the looser form in which leaks are sought."""

import functools
import re
import string
import unicodedata

import langcodes
import regex

from damt_bench.datasets.text.languages import primary

_LINE_BREAK = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_INVISIBLE = regex.compile(r"[\s\p{Default_Ignorable_Code_Point}]*+")
_COMMA_BELOW = str.maketrans("şţŞŢ", "șțȘȚ")
_WIDE_NON_LETTER = re.compile(r"[^\x00-\x7f](?<=[\W\d])")
_ASCII_NON_LETTERS = bytes(set(range(128)) - set(f"{string.ascii_letters}\n".encode()))


def normalise(line: str, language: str) -> str:
    """Return the line in NFC, with trimmed ends and a space for each line break.

    Romanian ș and ț get commas. A line of nothing but zero-width characters becomes empty.
    """
    if not line.isprintable():
        line = _LINE_BREAK.sub(" ", line.replace("\ufeff", ""))
    if not line[:1].isalpha() and _INVISIBLE.fullmatch(line):
        return ""
    line = unicodedata.normalize("NFC", line.strip())
    return line.translate(_COMMA_BELOW) if _is_romanian(language) else line


@functools.lru_cache(maxsize=256)
def _is_romanian(language: str) -> bool:
    code = primary(language)
    return langcodes.tag_is_valid(code) and langcodes.Language.get(code).language == "ro"


def fold(line: str) -> bytes:
    """Return the line's letters without case, or the whole line if it has no letters."""
    return letters(line) or line.encode()


def letters(text: str) -> bytes:
    """Return only the text's letters, without case, and its line feeds."""
    text = text.casefold()
    if not text.isascii():
        text = _WIDE_NON_LETTER.sub(_marks_only, text)
    return text.encode().translate(None, _ASCII_NON_LETTERS)


def _marks_only(match: re.Match[str]) -> str:
    # `\W` also matches combining marks, which are the vowels of many scripts.
    return match[0] if unicodedata.category(match[0]).startswith("M") else ""
