"""What a system is given to translate, and what it gives back."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self


class Flag(StrEnum):
    """Something that happened to a line. The values are stored, so they never change."""

    CUT = "cut"
    """The output reached its length limit, or was abandoned in a loop."""
    HELD_TO_MINIMUM = "held-to-minimum"
    """The output ended as soon as its minimum length allowed, so it may be padded."""
    UNKNOWN_TOKEN = "unknown-token"
    """The model wrote its unknown token, so something is missing from the output."""
    UNREADABLE = "unreadable"
    """The model cannot read a character of the source."""
    DOUBTFUL_ANSWER = "doubtful-answer"
    """A language model's answer was not plainly one translation."""
    EMPTY = "empty"
    """The system gave nothing for a line that has text."""
    SPANS_RESTORED = "spans-restored"
    """The model damaged a tag, a placeholder or another protected span, which was put back."""
    UNKNOWN_DOMAIN = "unknown-domain"
    """The system tells domains apart, and the segment named none of its own."""
    UNTRANSLATED = "untranslated"
    """The source was left as it is."""
    CONTEXT_CUT = "context-cut"
    """The segment's context did not fit the model, and was cut."""
    DOUBTFUL_SPAN = "doubtful-span"
    """Something that may be a protected span, such as an address, has changed."""
    FUZZY_MATCH = "fuzzy-match"
    """The output is the memory's translation of a similar source, unedited."""
    SEVERAL_MATCHES = "several-matches"
    """The memory has several translations of the source, of which this is the last."""


@dataclass(frozen=True)
class Segment:
    """A line to translate."""

    text: str
    domain: str | None = None
    """The name of its domain, for a system that was trained on several."""
    context: tuple[str, ...] = ()
    """Text that the model is shown after the line. It is never translated, split or measured."""


@dataclass(frozen=True)
class Translation:
    """The translation of one segment, and what happened to it."""

    text: str
    flags: frozenset[Flag] = frozenset()
    origin: str = "model"
    """What wrote it: "model", "memory" or "source"."""
    score: float | None = None
    """The origin's own measure of it, such as the similarity of a match in a memory."""
    alternatives: tuple[str, ...] = ()
    """Other candidates, best first, if the system offers any."""

    def flagged(self, flags: Iterable[Flag]) -> Self:
        """Return a copy that has these flags too."""
        return replace(self, flags=self.flags.union(flags))
