"""The spans of a line that are never translated: its codes, and literals such as addresses.

A translation must hold every literal of its source. Unlike a code, it may also add one.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import regex

from damt_bench.datasets.text.inline_codes import find_codes
from damt_bench.datasets.text.languages import primary

_FREE = r"(?<![\w./\\~@&=-])"
# A literal takes no punctuation from the sentence that it ends.
_REST = r"""[!#-&(-;=?-_a-~]*[\w/\\*=#%$}](?<=[ -~])"""
_FILE_ENDINGS = (
    "txt|conf|cfg|ini|log|json|ya?ml|toml|xml|html?|css|js|py|sh|exe|dll|zip|gz|pdf|png|jpe?g|svg|"
    "csv|docx?|xlsx?|md"
)
_LITERALS = {
    "code span": r"```[\w+-]*|(?<![\w%).])`(?![\s,])[^`\n]{1,300}+(?<!\s)`(?!\w)",
    "address": rf"(?<![A-Za-z])(?:[a-z]{{2,9}}://|www\.|mailto:){_REST}",
    "e-mail address": r"(?<![\w.+-])[\w.+-]++@[A-Za-z\d-]++(?:\.[A-Za-z\d-]++)++",
    "Windows path": rf"{_FREE}(?:[A-Za-z]:\\|\\\\(?=\w)|%\w+%\\|\w++\\(?![nrt])(?=\w))(?:{_REST})?",
    "Unix path": (
        rf"{_FREE}(?:(?:~|\.\.?|\$\w++)/|/(?=[a-z][\w.-]*+/[\w.])){_REST}"
        rf"|{_FREE}/(?:etc|usr|var|tmp|home|dev|bin|opt|proc)\b"
    ),
    "file name": rf"{_FREE}[A-Za-z\d*_][A-Za-z\d_./-]{{0,200}}\.(?:{_FILE_ENDINGS})\b",
    "option": (
        rf"{_FREE}--[a-z][a-z\d]*+(?:-[a-z\d]++)*+(?:=(?:{_REST}))?"
        r"|(?<=^|[\s(\[])-[A-Za-z](?=$|[\s,.)\]])"
    ),
    "identifier": r"(?<!\w)(?:[A-Za-z][A-Za-z\d]*+|_++[A-Za-z\d]++)(?:_++[A-Za-z\d]*+)++(?!\w)",
    "variable": r"\$\d(?![.,]?\d|\p{L}|[\s-][mbt]r?illion)|(?<=^|\s)(?::[a-z_]{3}|@[A-Za-z_])\w++",
    "escape": r"(?:\\[nrt])++|\\u[\dA-Fa-f]{4}",
    "entity": r"&(?:[A-Za-z][\w.-]{0,40}+|#\d{1,7}|#x[\dA-Fa-f]{1,6});|&&",
}
_LITERAL = regex.compile("|".join(_LITERALS.values()))
_IN_A_WORD = regex.compile(r"(?!\p{Variation_Selector})[\p{L}\p{M}\p{N}]")
_AMOUNT = regex.compile(r"[$%][1-9](?!\d)")
_DOLLARS = r"(?i)\$|USD|d[oó]ll?[aá]r|δολ|дол|美元|ドル"
_PERCENT_SIGN_FIRST = ("tr", "eu", "ku")
_ASCII_WORD = regex.compile(r"[A-Za-z\d]")

Patterns = Sequence[regex.Pattern[str]]


class Span(NamedTuple):
    start: int
    end: int


def spans_in(line: str, keep: Patterns = ()) -> list[Span]:
    """Return the line's codes, its literals and what `keep` matches, joined if they overlap."""
    found = [*find_codes(line), *_literals(line, keep)]
    spans: list[Span] = []
    for start, end in sorted(match.span() for match in found):
        if spans and start < spans[-1].end:
            spans[-1] = Span(spans[-1].start, max(end, spans[-1].end))
        else:
            spans.append(Span(start, end))
    return spans


def blanked(line: str, keep: Patterns = ()) -> str:
    """Return the line with spaces in place of its spans, so that all else keeps its place."""
    characters = list(line)
    for start, end in spans_in(line, keep):
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def changed_outside_spans(line: str, keep: Patterns, change: Callable[[str], str]) -> str:
    """Return the line with the change made to each stretch of text between its spans."""
    parts, done = [], 0
    for start, end in spans_in(line, keep):
        parts += [change(line[done:start]), line[start:end]]
        done = end
    return "".join([*parts, change(line[done:])])


def missing_literals(source: str, output: str, keep: Patterns = ()) -> set[str]:
    """Return the source's literals that the output has less often."""
    wanted, found = (_counted(line, keep) for line in (source, output))
    return {text for text in wanted - found if _count(text, output) < wanted[text]}


def unreadable_spans(line: str, characters: set[str], keep: Patterns = ()) -> list[Span]:
    """Return the spans of these characters, outside the line's other spans.

    A letter, a digit or an ASCII sign takes its whole word along, as in Łódź, 10⁶ and x^2.
    """
    if not characters:
        return []
    text = blanked(line, keep)
    in_words = {sign for sign in characters if sign.isascii() or _IN_A_WORD.match(sign)}
    pattern = r"(?<!\w)(?:\w*?\L<in_words>)++\w*+|\L<alone>++"
    never = {"\ud800"}  # An empty list would match everywhere.
    alone = characters - in_words
    matches = regex.finditer(pattern, text, in_words=in_words or never, alone=alone or never)
    return [Span(*match.span()) for match in matches]


def without_amounts(line: str, other: str, language: str) -> str:
    """Return the line without each $5 or %5 that the other line writes as an amount, as in 5 %.

    A line with $1 or %1 numbers its placeholders, unless its language writes percentages so.
    """
    found = set(_AMOUNT.findall(line))
    amounts = set()
    for amount in found:
        sign, number = amount
        writes_so = sign == "%" and primary(language) in _PERCENT_SIGN_FIRST
        if amount not in other and (writes_so or f"{sign}1" not in found):
            as_amount = _DOLLARS if sign == "$" else rf"(?<!\d){number}\s?(?:%|(?i:p\w+ ?[cz]ent))"
            if regex.search(as_amount, other):
                amounts.add(amount)
    return _AMOUNT.sub(lambda match: "" if match[0] in amounts else match[0], line)


def _literals(line: str, keep: Patterns) -> list[regex.Match[str]]:
    return [match for pattern in (_LITERAL, *keep) for match in pattern.finditer(line) if match[0]]


def _counted(line: str, keep: Patterns) -> Counter[str]:
    return Counter(text for _, text in {(m.start(), m[0]) for m in _literals(line, keep)})


def _count(literal: str, line: str) -> int:
    """Count a literal in new surroundings, such as a compound, but not inside a longer word."""
    if literal not in line:
        return 0
    before = r"(?<![A-Za-z\d])" if _ASCII_WORD.match(literal[0]) else ""
    after = r"(?![A-Za-z\d])" if _ASCII_WORD.match(literal[-1]) else ""
    return len(regex.findall(before + regex.escape(literal) + after, line))
