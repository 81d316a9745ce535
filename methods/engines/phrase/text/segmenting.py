"""Where a line is cut into tokens, and what kind each token is."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

import regex

from damt_bench.datasets.text.languages import primary
from damt_bench.datasets.text.writing import UNSPACED_LETTER


class TokenKind(IntEnum):
    """Of two neighbours the later kind records the gap, so that words keep one spelling."""

    NUMBER = 0
    WORD = 1
    VERBATIM = 2
    """An address, a path or a placeholder, which must come through unchanged."""
    UNSPACED = 3
    """A letter of a script without spaces, with its marks."""
    PUNCTUATION = 4
    """Also symbols, and clitics such as l' and 's."""
    WIDE_PUNCTUATION = 5


class TextPiece(NamedTuple):
    gap: str
    """The white space before it."""
    text: str


_UNSPACED = UNSPACED_LETTER.pattern
_LETTER = rf"(?:(?!{_UNSPACED})\w)"
_WIDE = r"(?=\p{P})[\p{East_Asian_Width=W}\p{East_Asian_Width=F}]"
_IN_ADDRESS = rf"(?:(?!{_UNSPACED}|{_WIDE})[^\s<>\"()\[\]\p{{Pi}}\p{{Pf}}„‚…—])"
_NAME = rf"\.?{_LETTER}++(?:[-.+@~]{_LETTER}++){{0,20}}"
# Repeats that can fail late are bounded, which keeps the time linear in the line's length.
_VERBATIM = "|".join(
    [
        # Web and e-mail addresses.
        rf"(?:[A-Za-z][A-Za-z0-9+]{{1,15}}://|www\.|mailto:"
        rf"|(?:[a-z0-9-]{{1,63}}\.){{1,8}}[a-z]{{2,12}}(?::\d+)?/)"
        rf"(?:{_IN_ADDRESS}|\({_IN_ADDRESS}*+\)|\[{_IN_ADDRESS}*+\])+(?<![.,;:!?'،؛؟।])",
        rf"{_LETTER}(?:{_LETTER}|[.+'%-]){{0,63}}+@{_LETTER}++(?:[.-]{_LETTER}++)+",
        # Paths: from a root, or ending in a file's name. "and/or" and "mg/ml" are neither.
        rf"(?<!{_LETTER}|[/)\]%.<-])(?:~|\.\.?|\$[A-Z_]+|(?=/[a-z.]|/{_NAME}/))"
        rf"(?:/(?:\.\./)*{_NAME})+/?",
        rf"(?:[A-Za-z]:|\\|%\w+%|(?<!\S)\.\.?)"
        rf"(?:\\(?:{_NAME}(?: {_NAME}| \(x86\)){{1,2}}(?=\\)|{_NAME}))+\\?",
        rf"(?:{_NAME}[/\\]){{1,20}}{_NAME}(?<=\w\w\.[a-z][a-z0-9]{{0,4}})",
        # Placeholders of printf, Qt, Windows, format strings and shells; tags and entities.
        r"%[A-Z_]{2,40}%|(?<!\d)(?!(?<=\d\s)%\p{L}{3})%(?:\d{1,2}\$|\(\w{1,60}\))?"
        r"(?:[+#]|-(?=[\d*]))?[\d*]{0,3}(?:\.[\d*]{1,3})?"
        r"(?:hh?|ll?|[zjtL])?[A-Za-z@]|(?<!\d)%L?\d(?!\d)",
        r"\{\{[^{}]{1,80}\}\}|[$%#]?\{[^{}\s]{0,80}\}|\$[A-Za-z_][A-Za-z0-9_]*+(?!\$)",
        r"</?[A-Za-z][A-Za-z0-9:_-]*+(?:\s+[\w:-]+=(?:\"[^\"<>]*\"|'[^'<>]*'|\w+))*+\s?/?>",
        r"</?\d{1,3}/?>|&(?:[A-Za-z]{2,10}|#\d{1,7}|#x[0-9A-Fa-f]{1,6});|\\[nt]",
        # Options of a command.
        rf"(?<!{_LETTER}|-)(?:--[a-z][a-z0-9-]*+|(?<!\S)-[A-Za-z])(?!{_LETTER})",
    ]
)
_NUMBER = r"\d++(?:[.,:]\d++)*+"
_WORD = rf"{_LETTER}++(?:(?:[-‑.'’\xad]|(?<=\d)[,:](?=\d)){_LETTER}++)*+"
_BEFORE_UNIT = rf"{_NUMBER}(?=(?:(?!{_UNSPACED})\p{{L}}\p{{M}}*+)++(?!{_LETTER}|[-.]{_LETTER}))"
_SEGMENT = regex.compile(
    # Most words are plain, and the first branch spares them the others.
    rf"(\s*+)(?:([A-Za-z]++(?= ))|({_VERBATIM}|{_UNSPACED}|{_BEFORE_UNIT})"
    rf"|({_WORD})|(\.\.+|--+|\X))"
)
_KINDS = [
    (regex.compile(pattern), kind)
    for pattern, kind in [
        (_VERBATIM, TokenKind.VERBATIM),
        (_UNSPACED, TokenKind.UNSPACED),
        (_NUMBER, TokenKind.NUMBER),
        (rf"{_WORD}\.?", TokenKind.WORD),
        (_WIDE, TokenKind.WIDE_PUNCTUATION),
    ]
]
_CONTROL = regex.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_WITH_CLITIC = regex.compile(r"([^'’]+)(['’])([^'’]+)")
_DOTTED = regex.compile(r"\p{L}{1,2}(?:\.\p{L}{1,2})+")


@lru_cache(maxsize=1 << 16)
def kind_of(text: str) -> TokenKind:
    return next(
        (kind for pattern, kind in _KINDS if pattern.fullmatch(text)), TokenKind.PUNCTUATION
    )


def segment(line: str, language: str) -> list[TextPiece]:
    """Split a line into pieces. Only ASCII's control characters and outer spaces are lost."""
    found = list(_cut(_CONTROL.sub("", line).strip()))
    segments: list[TextPiece] = []
    for position, each in enumerate(found):
        if position and each == ("", "."):
            (gap, word), following = segments[-1], found[position + 1 : position + 2]
            if _is_abbreviation(word, following[0].text if following else "", language):
                segments[-1] = TextPiece(gap, f"{word}.")
                continue
        segments.append(each)
    return segments


def _cut(line: str) -> Iterator[TextPiece]:
    for gap, plain, whole, word, other in _SEGMENT.findall(line):
        if not (word and (parts := _WITH_CLITIC.fullmatch(word))):
            yield TextPiece(gap, plain or whole or word or other)
            continue
        # The apostrophe goes with the shorter part: l' eau, and Anna 's.
        cut = parts.end(2) if len(parts[1]) < len(parts[3]) else parts.start(2)
        yield TextPiece(gap, word[:cut])
        yield TextPiece("", word[cut:])


def _is_abbreviation(word: str, following: str, language: str) -> bool:
    """Return whether the full stop after `word` belongs to it."""
    if kind_of(word) > TokenKind.WORD:
        return False
    if _DOTTED.fullmatch(word):
        return True
    if following[:1].islower() and kind_of(following) == TokenKind.WORD:
        return True
    known = _abbreviations(language)
    return bool(following) and (
        word in known or (following[0].isdigit() and f"{word} #NUMERIC_ONLY#" in known)
    )


@cache
def _abbreviations(language: str) -> frozenset[str]:
    from sacremoses.corpus import NonbreakingPrefixes  # Takes most of a second.

    return frozenset(NonbreakingPrefixes().words(primary(language)))
