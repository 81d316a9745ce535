"""The white space that lays out a string: at its ends, in tabs and columns, and in line breaks."""

from bisect import bisect_left

import regex

from damt_bench.datasets.text.normalisation import normalise
from damt_bench.datasets.text.protected_spans import Patterns, spans_in

_SPACE = regex.compile(r"\s++")
_LINE = regex.compile(r"[^\s\x1c-\x1f](?:[^\n-\r\x1c-\x1e\x85\u2028\u2029]*[^\s\x1c-\x1f])?")
_LAYOUT = regex.compile(r"[\t-\r\x1c-\x1e\x85\u2028\u2029]|   |(?= )(?<=--\S{1,80})  ")
# A long line that breaks before a word in lower case was wrapped in the middle of a sentence.
_WRAP = regex.compile(r"(?=\s)(?<=[^\r\n]{40}[\p{L},]) ?\r?\n *+(?=\p{Ll})")


def edges_of(text: str) -> tuple[str, str, str]:
    """Return the white space before the text, the text itself, and the white space after it."""
    start = len(text) - len(text.lstrip())
    end = max(start, len(text.rstrip()))
    return text[:start], text[start:end], text[end:]


def normalised_in_layout(text: str, language: str) -> str:
    """Return the text in normal form, except that all its white space stays."""
    return _LINE.sub(lambda line: normalise(line[0], language), text)


def cut_at_layout(text: str, keep: Patterns = (), unwrap: bool = False) -> list[str]:
    """Return pieces of text and of layout by turns, beginning and ending with text.

    With `unwrap`, a line break in the middle of a sentence stays in its piece.
    """
    if not _LAYOUT.search(text):
        return [text]
    parts, done = [], 0
    for start, end in _spaces(text, keep):
        if _LAYOUT.search(text, start, end) and not (unwrap and _WRAP.match(text, start)):
            parts += [text[done:start], text[start:end]]
            done = end
    return [*parts, text[done:]]


def unwrapped(text: str) -> str:
    """Return the text with a space for each line break in the middle of a sentence."""
    return _WRAP.sub(" ", text)


def wrapped_like(source: str, translation: str, keep: Patterns = ()) -> str | None:
    """Break the translation's lines about where the source's break, or return None if too short."""
    wraps, spaces = list(_WRAP.finditer(source)), _spaces(translation, keep)
    if len(spaces) < len(wraps):
        return None
    parts, done, first = [], 0, 0
    for left, wrap in zip(range(len(wraps), 0, -1), wraps, strict=True):
        aim = wrap.start() * len(translation) // len(source)
        chosen = bisect_left(spaces, (aim, 0), first, len(spaces) - left)
        parts += [translation[done : spaces[chosen][0]], wrap[0]]
        done, first = spaces[chosen][1], chosen + 1
    return "".join([*parts, translation[done:]])


def _spaces(text: str, keep: Patterns) -> list[tuple[int, int]]:
    """Return the runs of white space that are outside the protected spans."""
    inside = {place for span in spans_in(text, keep) for place in range(*span)}
    return [space.span() for space in _SPACE.finditer(text) if space.start() not in inside]
