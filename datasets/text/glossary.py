"""Finding a glossary's terms in sentences."""

from collections.abc import Iterable
from typing import NamedTuple

import regex

from damt_bench.datasets.text.inline_codes import CODE
from damt_bench.datasets.text.writing import UNSPACED_LETTER

_TOKEN = regex.compile(rf"{UNSPACED_LETTER.pattern}|(?:(?!{UNSPACED_LETTER.pattern})\w)+|\S")


class Occurrence(NamedTuple):
    start: int
    end: int
    term: str
    """As the glossary spells it."""
    translations: tuple[str, ...]
    """Any of them will do. The first is preferred."""


class Glossary:
    """Terms match as whole words in any case, but one in capitals, such as IT, only so."""

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        self._entries: dict[tuple[str, ...], tuple[str, dict[str, None]]] = {}
        for term, translation in entries:
            self._entries.setdefault(_key(term), (term, {}))[1][translation] = None
        self._longest = max(map(len, self._entries), default=0)

    def find(self, sentence: str) -> list[Occurrence]:
        """From left to right, the longest first, and never inside a tag or a placeholder."""
        tokens = list(_TOKEN.finditer(_without_codes(sentence)))
        exact = tuple(token[0] for token in tokens)
        folded, found, first = tuple(map(str.casefold, exact)), [], 0
        while first < len(tokens):
            for last in range(min(len(tokens), first + self._longest), first, -1):
                entry = self._entries.get(exact[first:last]) or self._entries.get(
                    folded[first:last]
                )
                if entry:
                    start, end = tokens[first].start(), tokens[last - 1].end()
                    found.append(Occurrence(start, end, entry[0], tuple(entry[1])))
                    first = last - 1
                    break
            first += 1
        return found


def count_in(sentence: str, terms: Iterable[str]) -> int:
    """How often any of the terms occurs."""
    return len(Glossary((term, "") for term in terms).find(sentence))


def _key(term: str) -> tuple[str, ...]:
    tokens = _TOKEN.findall(_without_codes(term))
    return tuple(tokens if term.isupper() else map(str.casefold, tokens))


def _without_codes(text: str) -> str:
    return CODE.sub(lambda code: " " * len(code[0]), text).replace("’", "'")
