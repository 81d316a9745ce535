"""Lines cut into the sentences that a model is given, and their translations joined again."""

from collections.abc import Callable, Iterable, Iterator

import regex
import sentencex

from damt_bench.datasets.text.languages import primary
from damt_bench.datasets.text.writing import writing_of

_VISIBLE = regex.compile(r"[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]")
_LETTER = regex.compile(r"\p{L}")
_INNER_STOP = regex.compile(r"[\p{Sentence_Terminal};…].*\p{L}")
_DOUBTFUL_START = regex.compile(r"(?<=[.!?]\s+)(?:\d|(?=\p{Changes_When_Titlecased})\p{Ll})")
_FINAL_STOP = regex.compile(r"(?r)(?<=\S)\s*\p{Sentence_Terminal}+$")
_LAST_WORD = regex.compile(r"(?r)(?<=^|\s)(\p{L}+)\.\s*$")
# Abbreviations are short, or are cut off after their consonants, as "evtl." and "incl." are.
_UNABBREVIATED = regex.compile(r"\p{L}{2,}(?:\p{L}[aeiouy]|[aeiouy]\p{L}|[^\p{Latin}]{4}|\p{L}{5})")
_WORDLIKE_ABBREVIATIONS = {"approx", "chap", "para", "intraven"}
_TITLE = regex.compile(r"(?r)\b[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,2}\.\s*$")  # As "Ms." is.
_LEAST_WORDS = 3
_BREAKS = [
    regex.compile(r"[\p{Sentence_Terminal};:]\s+|[。！？；：]"),
    regex.compile(r"[,،)–—]\s+|[，、]"),
    regex.compile(r"\s+"),
    regex.compile(r"\X"),
    regex.compile(r"(?s)."),
]


def is_blank(line: str) -> bool:
    """Whether nothing of it can be seen: zero-width characters are blank too."""
    return not _VISIBLE.search(line)


def sentences_in(line: str, language: str) -> list[str]:
    if not _INNER_STOP.search(line):
        return [line]
    # In some languages sentencex never begins a sentence with a small letter or a digit, and in
    # others it does after any unknown abbreviation. So it is shown capitals, and we judge there.
    capitalised = _DOUBTFUL_START.sub("X", line)
    spans = sentencex.get_sentence_boundaries(primary(language), capitalised)
    starts = [span["start_index"] for span in spans[1:]]
    sentences, first = [], 0
    for start, end in zip(starts, [*starts[1:], len(line)], strict=False):
        doubtful = capitalised[start : start + 1] != line[start : start + 1]
        if _is_boundary(line[first:start], line[start:end], doubtful):
            sentences.append(line[first:start].strip())
            first = start
    return [*sentences, line[first:].strip()] if sentences else [line]


def _is_boundary(before: str, after: str, doubtful: bool) -> bool:
    if not (_LETTER.search(before) and _LETTER.search(after)):
        return False  # The number of a list's item stays with its text.
    if _TITLE.search(before):
        return False
    if not doubtful:
        return True
    if min(len(before.split()), len(after.split())) < _LEAST_WORDS:
        return False
    if before.rstrip()[-1] in "!?":
        return True
    word = _LAST_WORD.search(before)
    if word is None or word[1].lower() in _WORDLIKE_ABBREVIATIONS:
        return False
    # Whoever began the last sentence in lower case may well begin the next one so.
    return bool(_UNABBREVIATED.fullmatch(word[1])) or (before[0].islower() and len(word[1]) > 4)


def cut_to_fit(sentence: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Pieces that fit and leave nothing out: cut between clauses, else words, else letters."""
    size = len(sentence)
    if size < 2 or fits(sentence):
        yield sentence
        return
    for pattern in _BREAKS:
        ends = (found.end() for found in pattern.finditer(sentence))
        if places := [end for end in ends if size // 8 < end < size - size // 8]:
            break
    middle = min(places, key=lambda place: abs(2 * place - size))
    for half in (sentence[:middle].strip(), sentence[middle:].strip()):
        if half:
            yield from cut_to_fit(half, fits)


def final_stop(sentence: str) -> str:
    """The marks that end the sentence, if words come before them."""
    found = _FINAL_STOP.search(sentence)
    return found[0] if found and _LETTER.search(sentence) else ""


def joined(translations: Iterable[str], language: str) -> str:
    gap = " " if writing_of(language).spaced else ""
    return gap.join(piece for piece in translations if piece)
