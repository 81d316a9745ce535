"""Finding words in raw text, so that all between them can stay as it is."""

import regex

from damt_bench.datasets.text.writing import UNSPACED_LETTER

_LETTER = UNSPACED_LETTER.pattern
WORD = regex.compile(rf"{_LETTER}|(?:(?!{_LETTER})[^\W_])+")
"""With its combining marks. Where a script has no spaces, each letter is a word."""


def folded_words(line: str) -> list[str]:
    return [word.lower() for word in WORD.findall(line)]
