"""The English for what can happen to a translated line, by the stored value of its flag."""

from collections.abc import Iterable

REASONS = {
    "cut": "the output was cut at its length limit",
    "held-to-minimum": "the output was held to its minimum length, so it may be padded",
    "unknown-token": "the model wrote its unknown token, so something is missing",
    "unreadable": "the model cannot read a character of the source",
    "doubtful-answer": "the model's answer was not plainly one translation",
    "empty": "the system gave no translation",
    "spans-restored": "a tag, placeholder or other protected span was put back, so check its place",
    "untranslated": "the source was left untranslated",
    "context-cut": "its context did not fit the model, and was cut",
    "doubtful-span": "what may be a placeholder or an accelerator has changed",
    "fuzzy-match": "this is the memory's translation of a similar source, unedited",
    "several-matches": "the memory has several translations, of which this is the last",
}
"""What to say of one line."""

COUNTED = {
    "cut": "lines cut at the length limit",
    "held-to-minimum": "lines held to the minimum length",
    "unknown-token": "lines in which the model wrote its unknown token",
    "unreadable": "lines with a character that the model cannot read",
    "doubtful-answer": "answers that were not plainly one translation",
    "empty": "lines with no translation",
    "spans-restored": "lines whose protected spans were put back",
    "untranslated": "lines left untranslated",
    "context-cut": "lines whose context was cut",
    "doubtful-span": "lines in which a possible placeholder or accelerator changed",
    "fuzzy-match": "fuzzy matches taken from the memory, unedited",
    "several-matches": "lines with several translations in the memory",
}
"""What to call a count of such lines."""


def reasons(flags: Iterable[str]) -> str:
    """Return the reasons for one line's flags, as one clause for each."""
    return "; ".join(REASONS.get(flag, flag) for flag in sorted(flags))
