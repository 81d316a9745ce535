"""The language of a text, by a vote of its lines. py3langid judges each."""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import langcodes

from damt_bench.datasets.text.writing import words

MAX_LINES = 150

_MAX_CHARACTERS = 300
_MIN_LETTER_BYTES = 8
_SURE = 0.7
_MIN_SURE_LINES = 4
_MIN_DISTINCT_WORDS = 30
# Languages that the identifier often takes for each other count as the first of their group.
_ALIKE = ("zh wuu yue", "hr bs sr", "no nn", "id ms", "ar ary arz", "en pcm", "el grc", "uz uzs")
_GROUP = {label: group.split()[0] for group in _ALIKE for label in group.split()}
_OTHER_CODES = {"nb": "no", "fil": "tl", "cnr": "sr", "sh": "sr"}
# Technical terms of any language pass for Latin, and zxx is text of no language.
_NEVER_FOREIGN = ("la", "zxx")


class Ballot(NamedTuple):
    label: str
    is_sure: bool
    line: str


class Foreign(NamedTuple):
    label: str
    share: float
    example: str
    is_clear: bool
    """Whether the text is in this language, and almost none of it in the claimed one."""


@dataclass(frozen=True)
class Vote:
    ballots: list[Ballot]

    def share(self, label: str | None) -> float:
        return sum(ballot.label == label for ballot in self.ballots) / max(len(self.ballots), 1)

    def sure(self, label: str | None) -> list[str]:
        return [ballot.line for ballot in self.ballots if ballot.is_sure and ballot.label == label]

    def other_than(self, claimed: str) -> Foreign | None:
        """Return the language of a good part of the lines, if it is not the claimed one."""
        labels = {ballot.label for ballot in self.ballots} - {claimed, *_NEVER_FOREIGN}
        label = max(sorted(labels), key=lambda each: len(self.sure(each)), default="")
        lines = self.sure(label)
        if len(lines) < max(_MIN_SURE_LINES, 0.15 * len(self.ballots)):
            return None
        # Lines made from one pattern all make the same mistake, and so are a single opinion.
        varied = len({word for line in lines for word in words(line) if word.isalpha()})
        is_clear = self.share(label) >= 0.6 and self.share(claimed) <= 0.1
        if (claimed, label) == ("ja", "zh") and not is_clear:
            return None  # A short Japanese line often has Chinese characters alone.
        return Foreign(
            label, self.share(label), lines[0], is_clear and varied >= _MIN_DISTINCT_WORDS
        )


def identify(lines: Sequence[str]) -> Vote:
    """Let the longest line of each stretch vote, since a short line is hard to judge."""
    distinct = list(dict.fromkeys(line[:_MAX_CHARACTERS] for line in lines))
    step = max(1, len(distinct) // MAX_LINES)
    starts = range(0, len(distinct), step)
    chosen = (max(distinct[start : start + min(step, 4)], key=_letter_bytes) for start in starts)
    judged = [line for line in chosen if _letter_bytes(line) >= _MIN_LETTER_BYTES]
    return Vote(list(map(_ballot, judged)) if len(judged) >= _MIN_SURE_LINES else [])


def are_swapped(votes: Sequence[Vote], claimed: Sequence[str | None]) -> bool:
    """Return whether each side is in the other's language, as far as the two are known."""
    if claimed[0] == claimed[1]:
        return False
    crossed = list(zip(votes, claimed, reversed(claimed), strict=True))
    return any(len(vote.sure(other)) >= _MIN_SURE_LINES for vote, _, other in crossed) and all(
        vote.share(own) <= 0.15 and (other is None or vote.share(other) >= 0.5)
        for vote, own, other in crossed
    )


def known_as(code: str) -> str | None:
    """Return the identifier's label for a language, or None if it lacks it in that script."""
    try:
        language = langcodes.Language.get(code).prefer_macrolanguage()
    except ValueError:
        return None
    label = _OTHER_CODES.get(language.language or "", language.language or "")
    usual = langcodes.Language.make(language.language).maximize().script
    if language.script not in (None, usual) and label not in ("zh", "yue", "sr"):
        return None
    return _GROUP.get(label, label) if label in _labels() else None


def name_of(label: str) -> str:
    return langcodes.Language.get(label).display_name()


def _letter_bytes(line: str) -> int:
    return len("".join(filter(str.isalpha, line)).encode())


def _ballot(line: str) -> Ballot:
    chances: Counter[str] = Counter()
    for label, chance in identifier().rank(line)[:8]:
        chances[_GROUP.get(label, label)] += chance
    label, chance = chances.most_common(1)[0]
    return Ballot(label, chance >= _SURE, line)


def _labels() -> list[str]:
    return list(identifier().nb_classes)


@functools.cache
def identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
