"""Finding a glossary's terms in sentences."""

from collections.abc import Iterable
from typing import NamedTuple

import regex

from damt_bench.datasets.text.protected_spans import blanked
from damt_bench.datasets.text.writing import UNSPACED_LETTER

_TOKEN = regex.compile(rf"{UNSPACED_LETTER.pattern}|(?:(?!{UNSPACED_LETTER.pattern})\w)+|\S")


class Occurrence(NamedTuple):
    """A term's place in a sentence."""

    start: int
    end: int
    term: str
    """The term as the glossary spells it."""
    translations: tuple[str, ...]
    """Any of these is right, and the first is preferred."""


class Glossary:
    """A glossary's entries, indexed to find their terms in sentences.

    Terms match as whole words in any case, but one in capitals, such as IT, only in capitals.
    """

    def __init__(self, entries: Iterable[tuple[str, str]]) -> None:
        self._entries: dict[tuple[str, ...], tuple[str, dict[str, None]]] = {}
        for term, translation in entries:
            self._entries.setdefault(_key(term), (term, {}))[1][translation] = None
        # Capitals write ß as SS, so MASSE may be Maße, although Masse is not.
        self._in_capitals = {
            tuple(map(str.upper, key)): entry for key, entry in reversed(self._entries.items())
        }
        self._longest = max(map(len, self._entries), default=0)

    def find(self, sentence: str) -> list[Occurrence]:
        """Return the terms from left to right, the longest first, outside protected spans."""
        tokens = _tokens(sentence) if self._entries else []
        exact = tuple(token[0] for token in tokens)
        lowered, found, first = tuple(map(_lower, exact)), [], 0
        while first < len(tokens):
            for last in range(min(len(tokens), first + self._longest), first, -1):
                entry = (
                    self._entries.get(exact[first:last])
                    or self._entries.get(lowered[first:last])
                    or self._in_capitals.get(exact[first:last])
                )
                if entry:
                    start, end = tokens[first].start(), tokens[last - 1].end()
                    found.append(Occurrence(start, end, entry[0], tuple(entry[1])))
                    first = last - 1
                    break
            first += 1
        return found


def count_in(sentence: str, terms: Iterable[str]) -> int:
    """Return how often any of the terms occurs."""
    return len(Glossary((term, "") for term in terms).find(sentence))


def _tokens(text: str) -> list[regex.Match[str]]:
    return list(_TOKEN.finditer(blanked(text).replace("’", "'")))


def _key(term: str) -> tuple[str, ...]:
    tokens = [token[0] for token in _tokens(term)]
    return tuple(tokens if term.isupper() else map(_lower, tokens))


def _lower(token: str) -> str:
    """Fold case, but keep ß apart from ss."""
    return "ß".join(part.casefold() for part in token.lower().split("ß"))
