"""The one normal form of all text, and the looser form in which leaks are sought."""

import re
import string
import unicodedata

from damt_bench.datasets.languages import primary

_LINE_BREAK = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_COMMA_BELOW = str.maketrans("şţŞŢ", "șțȘȚ")
_WIDE_NON_LETTER = re.compile(r"[^\x00-\x7f](?<=[\W\d])")
_ASCII_NON_LETTERS = bytes(set(range(128)) - set(string.ascii_letters.encode()))


def normalise(line: str, language: str) -> str:
    """NFC, Romanian ș and ț with commas, a space for each line break, and trimmed ends."""
    if not line.isprintable():
        line = _LINE_BREAK.sub(" ", line.replace("\ufeff", ""))
    line = unicodedata.normalize("NFC", line.strip())
    return line.translate(_COMMA_BELOW) if primary(language) in ("ro", "ron", "rum") else line


def fold(line: str) -> bytes:
    """Only the letters of a line, without case. A line that has none stays as it is."""
    letters = line.casefold()
    if not letters.isascii():
        letters = _WIDE_NON_LETTER.sub(_marks_only, letters)
    return letters.encode().translate(None, _ASCII_NON_LETTERS) or line.encode()


def _marks_only(match: re.Match[str]) -> str:
    # `\W` also matches combining marks, which are the vowels of many scripts.
    return match[0] if unicodedata.category(match[0]).startswith("M") else ""
