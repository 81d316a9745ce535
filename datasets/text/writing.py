"""How each language is written: all that scoring, diagnostics and tokenisers decide by it."""

import functools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

import langcodes
import regex

_UNSPACED_LETTER = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
_LETTER_WITH_MARKS = rf"(?=\p{{L}}){_UNSPACED_LETTER}\p{{M}}*"
UNSPACED_LETTER = regex.compile(_LETTER_WITH_MARKS)
"""One letter, with its marks, of a script that puts no spaces between words."""
# Unlike `re`, `regex` counts combining marks, the vowels of many scripts, as parts of a word.
_WORD = regex.compile(rf"{_LETTER_WITH_MARKS}|(?:(?!{_LETTER_WITH_MARKS})\w)+")
_KANA, _HAN = regex.compile(r"[\p{Hiragana}\p{Katakana}]"), regex.compile(r"\p{Han}")
_SAMPLE_LINES = 2000


@dataclass(frozen=True)
class Writing:
    name: str
    tokenize: str
    """sacreBLEU's tokeniser for BLEU."""
    spaced: bool
    """Whether spaces separate its words."""


SPACED = Writing("a script with spaces between words", "13a", spaced=True)
CHINESE = Writing("Chinese", "zh", spaced=False)
JAPANESE = Writing("Japanese", "char", spaced=False)
UNSPACED = Writing("a script without spaces between words", "char", spaced=False)

_BY_SCRIPT = {
    **dict.fromkeys(("Hani", "Hans", "Hant"), CHINESE),
    **dict.fromkeys(("Jpan", "Hira", "Kana", "Hrkt"), JAPANESE),
    **dict.fromkeys(("Thai", "Laoo", "Khmr", "Mymr", "Tibt"), UNSPACED),
}


@functools.lru_cache(maxsize=256)
def writing_of(language: str) -> Writing:
    """Return the writing of the script that a code names, or of its language's usual one."""
    try:
        script = langcodes.Language.get(language).maximize().script
    except ValueError:  # A private ending, as in zh_simplified_1.
        first, *rest = regex.split("[-_]", language)
        return writing_of(first) if rest else SPACED
    return _BY_SCRIPT.get(script or "", SPACED)


def writing_in(lines: Iterable[str]) -> Writing:
    """Return the writing of a text whose language is not known."""
    counts = Counter[Writing]()
    for line in islice(lines, _SAMPLE_LINES):
        for word in _WORD.findall(line):
            if not UNSPACED_LETTER.match(word):
                counts[SPACED] += not word.isdigit()
            else:
                counts[
                    JAPANESE if _KANA.match(word) else CHINESE if _HAN.match(word) else UNSPACED
                ] += 1
    # Japanese has about as many Chinese characters as kana, and Chinese has next to no kana.
    if 10 * counts[JAPANESE] > counts[CHINESE]:
        counts[JAPANESE] += counts.pop(CHINESE, 0)
    return max((SPACED, CHINESE, JAPANESE, UNSPACED), key=counts.__getitem__)


def words(line: str) -> list[str]:
    """Return the words without case or punctuation. Without spaces, each letter is a word."""
    return _WORD.findall(line.casefold())
