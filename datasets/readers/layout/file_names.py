"""What the name of a file, a folder or a sheet says of languages and sides."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from damt_bench.datasets.readers.layout.language_names import is_language, matching, named
from damt_bench.datasets.text.languages import Pair

_ROLE = re.compile(
    r"(?<![^._ -])(?:(src|source)|tgt|trg|target|ref(?:erence)?(?:[._-]?(?:\d\d?|[a-d]))?)"
    r"(?![^._ -])",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^._ ()-]+")
_JOINED_BY_TO = re.compile(r"([a-z]{2,3})2([a-z]{2,3})", re.IGNORECASE)
# Codes of languages too, but after another code they are regions: pt-br, zh-tw, fr-ca.
_REGIONS = ("be", "br", "ca", "ch", "co", "lu", "sg", "tw", "za")
# Ordinary words that are also the codes of languages with many corpora.
_WORDS_AND_LANGUAGES = (
    *("be", "eu", "hi", "hr", "id", "is", "it", "ml", "mr", "ms", "mt", "my", "no", "pa", "uk"),
    *("ben", "cat", "dan", "est", "fin", "ind", "lit", "mal", "mar", "nor", "pol", "tam", "tel"),
)
_MOST_WORDS = 3


@dataclass(frozen=True)
class Name:
    stem: str
    """The name without the language and the role, which is the same for aligned files."""
    language: str | None = None
    """The language as the name spells it. It may be neither of the pair's."""
    stands_alone: bool = False
    """Whether the language is all of the name, or of a part between dots."""
    direction: tuple[str, str] | None = None
    """Two languages side by side, as in corpus.en-de.tsv."""
    role: int | None = None
    """0 for a source, 1 for a target or a reference."""


def read_name(name: str, pair: Pair) -> Name:
    direction, (start, end) = _direction(name, pair)
    rest = name[:start] + "\0" * (end - start) + name[end:]
    role = None
    if roles := list(_ROLE.finditer(rest)):
        role = 0 if roles[-1][1] else 1
        rest = _without(rest, *roles[-1].span())
    language, stands_alone = None, False
    if span := _language_span(rest, pair):
        language = rest[slice(*span)]
        stands_alone = f".{language}." in f".{rest}."
        rest = _without(rest, *span)
    stem = re.sub("\0+", lambda _: name[start:end], rest)
    return Name(stem, language, stands_alone, direction, role)


def side_of(label: str | None, pair: Pair) -> int | None:
    """Return 0 if the label names the pair's source, and 1 if it names its target."""
    sides = [side for side, code in enumerate(pair.languages) if matching(code, [label or ""])]
    if len(sides) == 2:
        sides = matching(label or "", pair.languages)
    return sides[0] if len(sides) == 1 else None


def _without(name: str, start: int, end: int) -> str:
    return name[: start - 1] + name[end:] if start else name[end + 1 :]


def _spans(name: str) -> list[tuple[int, int]]:
    """Return the runs of a few words that cross no dot, the longest first."""
    words = [word.span() for word in _WORD.finditer(name)]
    runs = (
        (words[first][0], words[first + count][1])
        for count in reversed(range(_MOST_WORDS))
        for first in reversed(range(len(words) - count))
    )
    return [(start, end) for start, end in runs if not {".", "\0"} & set(name[start:end])]


def _language_span(name: str, pair: Pair) -> tuple[int, int] | None:
    """Find a language between dots, or else at the end or the start, or else inside."""

    def rank(span: tuple[int, int]) -> tuple[bool, ...] | None:
        start, end = span
        word = name[start:end]
        is_ours = side_of(word, pair) is not None
        is_last, is_first = end >= len(name.rstrip(")")), start == 0
        alone = f".{word}." in f".{name}."
        # The ending of notes.it is a language, although the start of it-notes is none.
        is_ending = is_last and alone and word.lower() in _WORDS_AND_LANGUAGES
        if not is_ours and not is_ending and not (is_language(word) and (is_last or is_first)):
            return None
        return is_last and alone, is_ours, alone, is_last, is_first

    spans = _spans(name)
    ranks = {span: found for span in spans if (found := rank(span))}
    # The zh of zh-TW is no language of its own.
    whole = [
        (start, end)
        for start, end in ranks
        if not any(a <= start and end <= b and b - a > end - start for a, b in ranks)
    ]
    return max(whole, key=ranks.__getitem__, default=None)


def _direction(name: str, pair: Pair) -> tuple[tuple[str, str] | None, tuple[int, int]]:
    spans = _spans(name)
    couples = [
        ((name[start:end], name[other:last]), (start, last))
        for start, end in spans
        for other, last in spans
        if other > end and name[end:other].lower() in ("-", "_", " ", "-to-", "_to_", " to ", " - ")
    ]
    for word in _WORD.finditer(name):
        if joined := _JOINED_BY_TO.fullmatch(word[0]):
            couples.append(((joined[1], joined[2]), word.span()))
        elif len(word[0]) == 4 and word[0].isascii() and _is_joined(word[0], name, pair):
            couples.append(((word[0][:2], word[0][2:]), word.span()))
    couples.sort(key=lambda couple: couple[1][0] - couple[1][1])
    for languages, span in couples:
        if {side_of(language, pair) for language in languages} == {0, 1}:
            return _widest(couples, span, pair) or (languages, span)
    for languages, span in couples:
        spelled = name[slice(*span)]
        if _is_another(languages, spelled, f".{spelled}." in f".{name}.", pair):
            return languages, span
    return None, (0, 0)


def _is_joined(word: str, name: str, pair: Pair) -> bool:
    """Detect a pair written as `deen`. For other languages, only WMT's names are trusted."""
    sides = {side_of(word[:2], pair), side_of(word[2:], pair)}
    after_year = re.search(rf"(?:test|dev)B?\d{{4}}-{re.escape(word)}\b", name)
    return sides == {0, 1} or bool(after_year and word != "test")


def _widest(
    couples: Sequence[tuple[tuple[str, str], tuple[int, int]]], inner: tuple[int, int], pair: Pair
) -> tuple[tuple[str, str], tuple[int, int]] | None:
    """Prefer en-zh_TW to the en-zh inside it, even where the pair has zh-CN."""
    for languages, (start, end) in couples:
        around = start <= inner[0] and inner[1] <= end
        if around and all(is_language(x) or side_of(x, pair) is not None for x in languages):
            return languages, (start, end)
    return None


def _is_another(languages: tuple[str, str], spelled: str, stands_alone: bool, pair: Pair) -> bool:
    first, second = map(named, languages)
    if not first or not second or first.language == second.language:
        return False
    if named(spelled) and (
        languages[1].lower() in _REGIONS or (languages[0].islower() and languages[1].isupper())
    ):
        return False
    sure = [is_language(each) or side_of(each, pair) is not None for each in languages]
    if all(sure) or not any(sure):
        return all(sure)
    # en-it is a direction where it is all of a part between dots, but not in en-it-manual.
    doubtful = languages[sure.index(False)].lower()
    return stands_alone and doubtful in _WORDS_AND_LANGUAGES and spelled.lower() != "en-uk"
