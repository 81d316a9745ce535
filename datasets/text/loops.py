"""Finding text that repeats itself, as the output of a weak model does."""

import re


def _loop(longest: int) -> re.Pattern[str]:
    """A loop is a stretch of characters three times in a row, or a very short one six times."""
    return re.compile(rf"(.{{4,{longest}}}?)\1{{2,}}|(.{{1,3}}?)\2{{5,}}")


_OF_A_PHRASE, _OF_A_SENTENCE = _loop(50), _loop(80)


def has_loop(line: str) -> bool:
    """Return whether any part of the line is a loop."""
    return bool(_OF_A_PHRASE.search(f"{line} "))


def is_mostly_loop(text: str) -> bool:
    """Return whether loops make up half of the text, or all of it is one thing repeated."""
    is_periodic = len(text) > 1 and text in (text + text)[1:-1]
    return is_periodic or 0 < len(text) >= 2 * len(_OF_A_SENTENCE.sub("", text))
