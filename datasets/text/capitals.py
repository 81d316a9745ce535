"""Lines that are written in capitals."""

import regex

from damt_bench.datasets.text.languages import primary
from damt_bench.datasets.text.protected_spans import Patterns, blanked, changed_outside_spans

_WORDS = regex.compile(r"\p{Lu}{5}|\p{Lu}{2}\s+\p{Lu}{2}")
_SENTENCE_START = regex.compile(r"(?:^\W*+|[.!?]\s++)\p{Ll}")
_DOTTED_I = ("tr", "az")
_GREEK_WITHOUT_ACCENTS = str.maketrans("άέήίόύώΆΈΉΊΌΎΏΐΰ", "αεηιουωΑΕΗΙΟΥΩϊϋ")


def is_in_capitals(line: str, keep: Patterns = ()) -> bool:
    """Return whether all words outside its spans are in capitals, and more than one acronym."""
    text = blanked(line, keep) if _WORDS.search(line) else ""
    return text.isupper() and bool(_WORDS.search(text))


def sentence_case(line: str, language: str, keep: Patterns = ()) -> str:
    """Return the line in lower case, apart from its spans and each sentence's first letter."""
    dotted = primary(language) in _DOTTED_I

    def lower(text: str) -> str:
        return (text.replace("I", "ı").replace("İ", "i") if dotted else text).lower()

    letters = list(lowered := changed_outside_spans(line, keep, lower))
    for start in _SENTENCE_START.finditer(blanked(lowered, keep)):
        first = letters[start.end() - 1]
        letters[start.end() - 1] = "İ" if dotted and first == "i" else first.title()
    return "".join(letters)


def in_capitals(line: str, language: str, keep: Patterns = ()) -> str:
    """Return the line in capitals, apart from its spans."""
    dotted = primary(language) in _DOTTED_I

    def upper(text: str) -> str:
        text = text.replace("i", "İ") if dotted else text
        return text.translate(_GREEK_WITHOUT_ACCENTS).upper()

    return changed_outside_spans(line, keep, upper)
