"""Putting right the characters that were added to a model, which it has not yet learnt to write.

Such a model still writes its unknown token, as in "<unk>nderungen", or the wrong new capital. A few
hundred pairs cannot teach it which letter each word has, so the source or a word list decides.
"""

import itertools
from collections.abc import Mapping, Sequence

import langcodes
import regex

from damt_bench.base.extras import require_extra
from damt_bench.datasets.text.languages import primary

UNKNOWN = "\ufffd"
_WORD = regex.compile(rf"[\p{{L}}\p{{M}}{UNKNOWN}]+")
_WORD_ENDING_IN_A_LETTER = regex.compile(rf"{_WORD.pattern}(?<!{UNKNOWN})")
_MOST_SPELLINGS = 1000  # Of one word, since each is looked up.
_SHORTEST_STEM = 5
_TRUST_IN_THE_MODEL = 100  # Its own letter gives way only to a word that is so much more frequent.


def respelled(output: str, source: str, added: str, language: str) -> str:
    """Return the output at the same length, with `UNKNOWN` left wherever nothing decides."""
    letters = [character for character in added if character.isalpha()]
    # Small letters are frequent enough to be learnt, and often differ only in a word's form.
    doubted = {UNKNOWN, *filter(str.isupper, letters)}
    copied = [word for word in _WORD.findall(source) if not set(word).isdisjoint(letters)]
    lost = _lost(output, source, added)

    def respell(found: regex.Match[str]) -> str:
        word = found[0]
        gaps = [place for place, letter in enumerate(word) if letter in doubted]
        if not gaps:
            return word
        pattern = "".join("." if place in gaps else letter for place, letter in enumerate(word))
        if len(gaps) < len(word) and (names := regex.findall(rf"\b{pattern}\b", " ".join(copied))):
            return word if word in names else str(names[0])
        if len(gaps) == len(word) or len(letters) ** len(gaps) > _MOST_SPELLINGS:
            return word
        is_capital = word[gaps[0]].isupper() or word[2:].isupper() or found.start() <= 1
        # Where the list cannot tell them apart, the first is taken.
        in_order = sorted(letters, key=lambda letter: letter.isupper() != is_capital)
        return _from_word_list(word, gaps, in_order, language, may_be_symbol=bool(lost))

    # Where the source has a symbol to place, an unknown token at a word's end is taken for it.
    output = (_WORD_ENDING_IN_A_LETTER if lost else _WORD).sub(respell, output)
    if len(lost := _lost(output, source, added)) == output.count(UNKNOWN):
        for character in lost:
            output = output.replace(UNKNOWN, character, 1)
    return output


def _lost(output: str, source: str, added: str) -> list[str]:
    """Return the source's added symbols that the output lacks, in order."""
    symbols = {symbol for symbol in added if not symbol.isalpha() and symbol not in output}
    return [character for character in source if character in symbols]


def _from_word_list(
    word: str, gaps: Sequence[int], letters: Sequence[str], language: str, may_be_symbol: bool
) -> str:
    """Return the word with the letters that make it, or a compound's start, the most frequent."""
    require_extra("hf", "A model with added characters", "wordfreq")
    from wordfreq import available_languages, get_frequency_dict
    from wordfreq.preprocess import preprocess_text

    if (code := primary(language)) not in available_languages():
        return word
    frequencies: Mapping[str, float] = get_frequency_dict(code)

    def frequency(spelling: str) -> float:
        return frequencies.get(preprocess_text(spelling, langcodes.get(code)), 0.0)

    def filled(choice: Sequence[str]) -> str:
        chosen = dict(zip(gaps, choice, strict=True))
        return "".join(chosen.get(place, letter) for place, letter in enumerate(word))

    spellings = [
        spelling
        for spelling in map(filled, itertools.product(letters, repeat=len(gaps)))
        if not regex.search(r"\p{Ll}\p{Lu}", spelling)
    ]
    shortest = min(len(word), max(_SHORTEST_STEM, gaps[-1] + 1))
    for end in range(len(word), shortest - 1, -1):
        best = max(spellings, key=lambda spelling: frequency(spelling[:end]), default=word)
        # "<unk>b" is more likely to be a tag than the word "Öb".
        bare = frequency(word[:end].replace(UNKNOWN, "")) if may_be_symbol else 0.0
        own = frequency(word[:end])
        if frequency(best[:end]) > max(bare, _TRUST_IN_THE_MODEL * own):
            return best
        if own:
            break
    return word
