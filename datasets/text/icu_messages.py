"""The plural and select arguments of ICU messages."""

from typing import NamedTuple

import regex

CHOICE_START = regex.compile(r"\{\s*+\w++\s*+,\s*+(?:plural|selectordinal|select)\s*+,")
_CHOICE = regex.compile(
    rf"(?P<header>{CHOICE_START.pattern}(?:\s*offset:\s*\d+)?)"
    r"(?:(?P<key>\s*+=?[\w.-]++\s*+)\{(?P<branch>(?&text))\})++(?P<end>\s*+\})"
    r"(?(DEFINE)(?P<text>(?:[^{}]++|\{(?&text)\})*+))"
)
_MOST_CHOICES = 16


class IcuChoice(NamedTuple):
    """A message, cut at its first plural or select argument. White space stays with each part."""

    before: str
    header: str
    """The argument's start, such as `{count, plural,`."""
    keys: list[str]
    branches: list[str]
    end: str
    after: str


def first_choice(message: str) -> IcuChoice | None:
    """Return the message's first choice, or None if there is none or it cannot be parsed."""
    starts = list(CHOICE_START.finditer(message))
    if not 0 < len(starts) <= _MOST_CHOICES:
        return None
    if not (found := _CHOICE.match(message, starts[0].start())):
        return None
    keys, branches = found.captures("key"), found.captures("branch")
    before, after = message[: found.start()], message[found.end() :]
    return IcuChoice(before, found["header"], keys, branches, found["end"], after)
