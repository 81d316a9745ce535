"""Reversible tokenising: a token is marked where the gap beside it is not the usual one.

`“Open”.` becomes `“￭ Open ￭” ￭.`, so tables and language models learn spacing with the words.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from damt_bench.datasets.text.writing import UNSPACED_LETTER, writing_of
from damt_bench.methods.engines.phrase.text.segmenting import TextPiece, TokenKind, kind_of, segment

Spacing = Sequence[str]
"""The names of the kinds of token that a text sets off by spaces from unspaced letters."""

# Where two neighbours disagree, the earlier gap wins. Other white space is a plain space.
_MARKS = {"": "￭", "\u202f": "⌴", "\xa0": "⍽", "\u2009": "˽", "\u3000": "⌷", " ": "␣"}
_GAPS = {mark: gap for gap, mark in _MARKS.items()}
_PRECEDENCE = [*_MARKS, None]
_RESERVED = re.compile(rf"[&|<>\s{''.join(_GAPS)}]")
_ESCAPED = re.compile(r"&#(\d+);")
_DOUBLE_QUOTES = frozenset('"“”„«»')
_SET_OFF = (TokenKind.NUMBER, TokenKind.WORD, TokenKind.VERBATIM)


class Token(NamedTuple):
    text: str
    kind: TokenKind
    before: str | None = None
    """The space that must come before it, if that is known."""
    after: str | None = None

    def __str__(self) -> str:
        before, after = ("" if gap is None else _MARKS[gap] for gap in (self.before, self.after))
        return before + _RESERVED.sub(lambda match: f"&#{ord(match[0])};", self.text) + after


@lru_cache(maxsize=1 << 16)
def parse(token: str) -> Token:
    text = _ESCAPED.sub(lambda match: chr(int(match[1])), token.strip("".join(_GAPS)))
    return Token(text, kind_of(text), _GAPS.get(token[0]), _GAPS.get(token[-1]))


def tokenise(line: str, language: str, spacing: Spacing = ()) -> str:
    """Return tokens between single spaces, with the markup of tables and ARPA files escaped."""
    return " ".join(map(_spelled, _marked(segment(line, language), spacing)))


def tokenise_source(line: str, language: str) -> str:
    """Tokenise with only the marks that tell quotes apart, or that rejoin a copied word."""
    tokens, in_quotes = [], False
    for token in _marked(segment(line, language), ()):
        joins = token.kind not in (TokenKind.UNSPACED, TokenKind.WIDE_PUNCTUATION)
        before, after = ("" if joins and gap == "" else None for gap in (token.before, token.after))
        is_quote = token.text in _DOUBLE_QUOTES
        in_quotes ^= is_quote
        # A quote or bracket between spaces would be a rare word, and so be mistranslated.
        if before is after is None:
            if token.text in ("(", "[") or (is_quote and in_quotes):
                after = ""
            elif token.text in (")", "]") or is_quote:
                before = ""
        tokens.append(Token(token.text, token.kind, before, after))
    return " ".join(map(_spelled, tokens))


def detokenise(tokens: str, language: str, spacing: Spacing = ()) -> str:
    """Undo `tokenise`. The marks are enough for that in any language."""
    return join(list(map(parse, tokens.split())), spacing)


def join(tokens: Sequence[Token], spacing: Spacing) -> str:
    pieces = [token.text for token in tokens[:1]]
    for left, right in pairwise(tokens):
        gap = right.before
        if left.after is not None:
            gap = min(left.after, gap, key=_PRECEDENCE.index)
        pieces += _usual_gap(left.kind, right.kind, spacing) if gap is None else gap, right.text
    return "".join(pieces)


def learn_spacing(lines: Iterable[str], language: str) -> list[str]:
    """Learn whether the text writes 用 Git 和 or 用Git和. A copied word has no mark for that."""
    lead = Counter[TokenKind]()
    for line in filter(UNSPACED_LETTER.search, lines):
        for left, right in pairwise(segment(line, language)):
            lesser, greater = sorted([kind_of(left.text), kind_of(right.text)])
            if greater == TokenKind.UNSPACED and lesser in _SET_OFF:
                lead[lesser] += 1 if right.gap else -1
    otherwise = lead.total() or writing_of(language).spaced
    return [kind.name for kind in _SET_OFF if (lead[kind] or otherwise) > 0]


_spelled = lru_cache(maxsize=1 << 16)(Token.__str__)


def _usual_gap(left: TokenKind, right: TokenKind, spacing: Spacing) -> str:
    lesser, greater = (left, right) if left < right else (right, left)
    if greater is TokenKind.UNSPACED:
        return " " if lesser.name in spacing else ""
    return "" if greater is TokenKind.WIDE_PUNCTUATION else " "


def _marked(segments: list[TextPiece], spacing: Spacing) -> list[Token]:
    tokens = [Token(text, kind_of(text)) for _, text in segments]
    gaps = [gap if gap in _MARKS else " " for gap, _ in segments]
    opening = set(_opening(tokens, gaps))
    for place in range(1, len(tokens)):
        left, right, gap = tokens[place - 1], tokens[place], gaps[place]
        if gap == _usual_gap(left.kind, right.kind, spacing):
            continue
        if left.kind > right.kind or (left.kind == right.kind and place - 1 in opening):
            tokens[place - 1] = left._replace(after=gap)
        else:
            tokens[place] = right._replace(before=gap)
    return tokens


def _opening(tokens: list[Token], gaps: list[str]) -> Iterator[int]:
    """Yield the places of punctuation that stands between a space and a word."""
    start: int | None = 0
    for place, (token, gap) in enumerate(zip(tokens, gaps, strict=True)):
        if gap == " ":
            start = place
        if start is not None and token.kind < TokenKind.PUNCTUATION:
            yield from range(start, place)
            start = None
