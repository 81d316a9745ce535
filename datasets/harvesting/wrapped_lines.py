"""Lines that were wrapped to a width, joined into paragraphs again."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import regex

from damt_bench.datasets.harvesting.characters import UNREADABLE
from damt_bench.datasets.text.language_identification import identifier
from damt_bench.datasets.text.writing import UNSPACED_LETTER

_SENTENCE_END = regex.compile(r"[\p{Sentence_Terminal};:…][\s\p{Pe}\p{Pf}\p{Pi}\"']*$")
_BULLET = regex.compile(r"[•▪◦●■*\uf0b7-](?:\s+|$)|[\ufffd\p{Co}]\s+(?=\p{Lu})")
_WIDEST_WRAPPED_LINE = 135
_BROKEN_WORD = regex.compile(r"(?<![\p{L}\p{M}])([\p{L}\p{M}]*+)([-‐])\n([\p{L}\p{M}]*+)")
_CONJUNCTION = regex.compile("and|or|to|und|oder|bzw|sowie|bis|en|of|och|og|eller|ja|tai|és|vagy")
_COMPOUNDS_ARE_ONE_WORD = ("da", "de", "fi", "hu", "is", "nb", "nl", "sv")
_COMMON = 1e-6  # A share of all words. Rarer entries of the word lists include misspellings.


def is_wrapped(lines: Sequence[str]) -> bool:
    """Return whether most lines are full, and end inside a sentence."""
    width = _width(lines)
    continued = [
        following
        for line, following in pairwise(lines)
        if _is_full(line, following, width) and not _SENTENCE_END.search(line[-12:])
    ]
    followed = sum(bool(line and following) for line, following in pairwise(lines))
    # In a short text, a heading or two prove nothing.
    is_shown = len(continued) > 2 or any(line[0].islower() for line in continued)
    return 30 <= width <= _WIDEST_WRAPPED_LINE and 2 * len(continued) >= followed and is_shown


def unwrapped(lines: Sequence[str]) -> list[str]:
    """Return the paragraphs. One ends with a short line, unless the next starts in lower case."""
    width = _width(lines)
    paragraphs: list[list[str]] = []
    for before, line in pairwise(["", *lines]):
        if not (_is_full(before, line, width) or (before and line[:1].islower())):
            paragraphs.append([line[bullet.end() :] if (bullet := _BULLET.match(line)) else line])
        elif regex.fullmatch(r"[\w\p{Pe}][-‐]", before[-2:]):
            paragraphs[-1].append(f"\n{line}")
        else:
            is_joined = UNSPACED_LETTER.match(line) or before.endswith("\xad")
            paragraphs[-1].append(line if is_joined else f" {line}")
    texts = ["".join(paragraph) for paragraph in paragraphs]
    return _with_whole_words(texts) if any("\n" in text for text in texts) else texts


def _width(lines: Sequence[str]) -> int:
    lengths = sorted(len(line) for line in lines if line)
    return lengths[len(lengths) * 9 // 10] if lengths else 0


def _is_full(line: str, following: str, width: int) -> bool:
    """Return whether the next line's first word would not have fitted, give or take a little."""
    if not line or not following or _BULLET.match(following):
        return False
    word = following[0] if UNSPACED_LETTER.match(following) else following.split()[0]
    return len(line) + 1 + len(word) > 0.85 * width


def _with_whole_words(texts: Sequence[str]) -> list[str]:
    """Keep or remove each hyphen before a line feed, by the document's words and a word list.

    It goes if the joined word is known, or if one part is no word. Otherwise it stays, as in
    "well-known" and "Ein- und Ausgang". Where compounds are written as one word, an unlisted one
    could be either, and is marked as unreadable.
    """
    import wordfreq

    whole = _BROKEN_WORD.sub(" ", " ".join(texts)).casefold().replace("‐", "-")
    used = Counter(regex.findall(r"\w+", whole))
    used.update(regex.findall(r"\b\w++-\w++", whole, overlapped=True))
    ranked = (label.replace("no", "nb") for label, _ in identifier().rank(whole[:100_000]))
    language = next(filter(wordfreq.available_languages().__contains__, ranked))
    shares = wordfreq.get_frequency_dict(language)

    def is_word(text: str) -> bool:
        return text in used or shares.get(text, 0) >= _COMMON

    def mended(broken: regex.Match[str]) -> str:
        head, hyphen, tail = (part.casefold() for part in broken.groups())
        joined = broken[1] + broken[3]
        # Typesetters leave two letters on each line, and a word has no capital inside.
        may_break = min(len(head), len(tail)) > 1 and (joined[1:].islower() or joined.isupper())
        if _CONJUNCTION.fullmatch(broken[3]) and not (may_break and is_word(head + tail)):
            hyphen += " "
        elif may_break and used[f"{head}-{tail}"] <= used[head + tail]:
            if is_word(head + tail) or not (is_word(head) and is_word(tail)):
                hyphen = ""
            elif language in _COMPOUNDS_ARE_ONE_WORD:
                hyphen = "" if head + tail in shares else UNREADABLE
        return f"{broken[1]}{hyphen}{broken[3]}"

    return [_BROKEN_WORD.sub(mended, text) for text in texts]
