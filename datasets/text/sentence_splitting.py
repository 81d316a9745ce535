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
# These never end a sentence: titles such as "Ms." and the French "M.", an initial, and "incl.".
_LEADS_ON = regex.compile(
    r"(?r)(?:\b[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,2}|(?<=^|[\p{Ll},]\s)MM?|^\p{Lu}"
    r"|\b(?:Mmes?|Mlles?|(?i:in[ck]l|ex[ck]l|approx|zzgl)))\.\s*$"
)
# German capitalises nouns, so a capital after "im 19." or "tägl." begins no sentence by itself.
_GERMAN_ORDINAL_OR_ABBREVIATION = regex.compile(
    r"(?r)(?<=^|[\s(/–-])(?:\d{1,3}|[IVX]{1,5}|(?<!\d\s|/)[b-df-hj-np-tv-xz]{2,}"
    r"|\p{Ll}+(?:[bdfgkmnpstz]|ch)l|sog|gem|max|min|mind|insb|ehem)\.\s*$"
)
_GERMAN_FIRST_WORD = regex.compile(
    r"\W*(?:D(?:e[rnms]|ie|as|ies\w*|a|ann|abei|amit|anach|aher|azu|och|ort|urch|eshalb)|Ein(?:e\w?)?"
    r"|Ich|Du|E[rs]|Sie|Wir|Ihr\w?\w?|Man|I[mn]|A[mnb]|Auf|Aus|Bei|Mit|Nach|Vo[nmr]|Zu[mr]?|Für|Um"
    r"|Und|Aber|Auch|Als|Alle|Wenn|W(?:as|er|ie|o)|So|Nun|Hier|Bitte|Falls|Seit|Bis|Keine?)\b"
)
_INSIDE_A_WORD = regex.compile("[.!?][!-~]")
_LEAST_WORDS = 3
_BREAKS = [
    regex.compile(r"[\p{Sentence_Terminal};:]\s+|[。！？；：]"),
    regex.compile(r"[,،)–—]\s+|[，、]"),
    regex.compile(r"\s+"),
    regex.compile(r"\X"),
    regex.compile(r"(?s)."),
]


def is_blank(line: str) -> bool:
    """Return whether nothing of the line can be seen. Zero-width characters are blank too."""
    return not _VISIBLE.search(line)


def sentences_in(line: str, language: str) -> list[str]:
    """Return the line's sentences, without the white space between them."""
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
        before, after = line[first:start], line[start:end]
        if not runs_on(before, after, language) and _is_boundary(before, after, doubtful):
            sentences.append(line[first:start].strip())
            first = start
    return [*sentences, line[first:].strip()] if sentences else [line]


def runs_on(before: str, after: str, language: str) -> bool:
    """Return whether the stop that ends `before` is in a word, an ordinal or an abbreviation."""
    if _INSIDE_A_WORD.match(before[-1:] + after[:1]) or _LEADS_ON.match(before):
        return True
    is_german = primary(language) == "de"
    return is_german and bool(
        _GERMAN_ORDINAL_OR_ABBREVIATION.match(before) and not _GERMAN_FIRST_WORD.match(after)
    )


def _is_boundary(before: str, after: str, doubtful: bool) -> bool:
    if not (_LETTER.search(before) and _LETTER.search(after)):
        return False  # The number of a list's item stays with its text.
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
    """Yield pieces that fit and leave nothing out, cut between clauses, words or letters."""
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
    """Return the marks that end the sentence, if words come before them."""
    found = _FINAL_STOP.search(sentence)
    return found[0] if found and _LETTER.search(sentence) else ""


def joined(translations: Iterable[str], language: str) -> str:
    """Return the sentences as one line, with spaces if the language has them."""
    gap = " " if writing_of(language).spaced else ""
    return gap.join(piece for piece in translations if piece)
