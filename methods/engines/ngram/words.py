"""A quick tokeniser for ranking raw text in any language."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from damt_bench.datasets.text.writing import UNSPACED_LETTER


class _Spacing(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, also_apart: tuple[str, ...] = ()) -> None:
        self.also_apart = also_apart

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Cf":  # Soft hyphens, direction marks and the like.
            self[code] = ""
        elif category[0] in "PS" or unicodedata.name(character, "").startswith(self.also_apart):
            self[code] = f" {character} "
        else:
            self[code] = character
        return self[code]


_SPACING = _Spacing()
_SPACING_1 = _Spacing(("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR"))


@dataclass(frozen=True)
class Words:
    """The lines in lower case, with white space around each punctuation mark and symbol.

    In scripts that are written without spaces, each letter with its marks is a word.
    """

    lines: Iterable[str]
    version: int = 2
    """Version 1 cuts the marks off too. Stored systems may hold its words."""

    def __iter__(self) -> Iterator[str]:
        for line in self.lines:
            lower = unicodedata.normalize("NFC", line).lower()
            if self.version == 1:
                yield lower.translate(_SPACING_1)
            else:
                spaced = lower.translate(_SPACING)
                yield spaced if spaced.isascii() else UNSPACED_LETTER.sub(r" \g<0> ", spaced)
