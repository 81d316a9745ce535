"""A quick tokeniser for ranking raw text in any language."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


class _Spacing(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Cf":  # Soft hyphens, direction marks and the like.
            self[code] = ""
        elif category[0] in "PS" or unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
            self[code] = f" {character} "
        else:
            self[code] = character
        return self[code]


_SPACING = _Spacing()


@dataclass(frozen=True)
class Words:
    """The lines in lower case, with white space around each punctuation mark and symbol.

    In scripts that are written without spaces, each character is a word.
    """

    lines: Iterable[str]

    def __iter__(self) -> Iterator[str]:
        for line in self.lines:
            yield unicodedata.normalize("NFC", line).lower().translate(_SPACING)
