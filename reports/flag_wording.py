"""The English for what can happen to a translated line, by the stored value of its flag."""

from collections.abc import Iterable, Mapping

REASONS = {
    "cut": "the output was cut at its length limit",
    "held-to-minimum": "the output was held to its minimum length, so it may be padded",
    "unknown-token": "the model wrote its unknown token, so something is missing",
    "unreadable": "the model cannot read a character of the source",
    "doubtful-answer": "the model's answer was not plainly one translation",
    "empty": "the system gave no translation",
    "spans-restored": "a tag, placeholder or other protected span was put back, so check its place",
    "untranslated": "the source was left untranslated",
    "unknown-domain": "it has none of the system's domains, so it was taken for general text",
    "context-cut": "its context did not fit the model, and was cut",
    "doubtful-span": "what may be a placeholder, an address or a name from code has changed",
    "fuzzy-match": "this is the memory's translation of a similar source, unedited",
    "several-matches": "the memory has several translations, of which this is the last",
}
"""What to say of one line."""

COUNTED = {
    "cut": "lines cut at the length limit",
    "held-to-minimum": "lines held to the minimum length",
    "unknown-token": "lines in which the model wrote its unknown token",
    "unreadable": "lines with a character that the model cannot read",
    "doubtful-answer": "answers with chatter, or otherwise not plainly one translation",
    "empty": "lines with no translation",
    "spans-restored": "lines whose protected spans were put back",
    "untranslated": "lines left untranslated",
    "unknown-domain": "lines of no domain that the system knows",
    "context-cut": "lines whose context was cut",
    "doubtful-span": "lines in which a possible protected span changed",
    "fuzzy-match": "fuzzy matches taken from the memory, unedited",
    "several-matches": "lines with several translations in the memory",
}
"""What to call a count of such lines."""

ORIGINS = {"model": "from the model", "memory": "from the memory", "source": "from the source"}


def reasons(flags: Iterable[str]) -> str:
    """Return the reasons for one line's flags, as one clause for each."""
    return "; ".join(REASONS.get(flag, flag) for flag in sorted(flags))


def note_on(origins: Iterable[tuple[str, float | None]], flags: Iterable[str]) -> str:
    """Return the comment for a unit of a file, given the origin and score of each of its parts."""
    named = dict.fromkeys(
        f"{ORIGINS[origin]} ({int(100 * score + 1e-6)}% match)"
        if origin == "memory" and score
        else ORIGINS.get(origin, origin)
        for origin, score in origins
    )
    explained = (f"{flag}: {REASONS.get(flag, flag)}" for flag in sorted(flags))
    return "; ".join([" and ".join(named), *explained])


def counted_origins(counts: Mapping[str, int]) -> str:
    """Return how many lines came from the memory and from the model."""
    from_memory = counts.get("memory", 0)
    rest = sum(counts.values()) - from_memory
    return f"{from_memory:,} {ORIGINS['memory']}, {rest:,} {ORIGINS['model']}"
