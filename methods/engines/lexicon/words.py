"""Finding words in raw text, so that all between them can stay as it is."""

import functools
import re
import unicodedata

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Kana and Han, where each character counts as a word.


@functools.cache
def word_pattern() -> re.Pattern[str]:
    # `\w` leaves out combining marks, and so would cut Hindi words at their vowels.
    marks = "".join(c for c in map(chr, range(0x10000)) if unicodedata.category(c)[0] == "M")
    return re.compile(f"[{_UNSPACED}]|(?:[^\\W_{_UNSPACED}]|[{marks}])+")


def folded_words(line: str) -> list[str]:
    return [word.lower() for word in word_pattern().findall(line)]
