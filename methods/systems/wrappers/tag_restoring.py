"""Translating a sentence without its tags and placeholders, and putting them into the result."""

import itertools
from collections.abc import Sequence

import regex
from rapidfuzz.fuzz import partial_ratio_alignment

from damt_bench.datasets.text.inline_codes import (
    CODE,
    codes_in,
    gives_back,
    in_order,
    is_tag,
    tag_pairs,
)
from damt_bench.datasets.text.writing import UNSPACED_LETTER

_WORD = regex.compile(rf"{UNSPACED_LETTER.pattern}|(?:(?!{UNSPACED_LETTER.pattern})\w)+|\S")
_LETTER = regex.compile(r"\p{L}")
_LEAST_LIKENESS = 70
_MOST_PHRASES = 16


class PlainSentence:
    """A sentence without its tags, and with a number, which models copy, for each placeholder."""

    def __init__(self, source: str) -> None:
        self._source, self._codes = source, codes_in(source)
        self._pairs = tag_pairs(self._codes)
        self._numbers: dict[int, str] = {}
        self._offsets: list[int] = []
        """Where each code stood in `text`."""
        unused = (str(number) for number in itertools.count(71) if str(number) not in source)
        first, *rests = CODE.split(source)
        text = first
        for place, (code, rest) in enumerate(zip(self._codes, rests, strict=True)):
            self._offsets.append(len(text))
            if not is_tag(code):
                self._numbers[place] = next(unused)
                text += " " * text[-1:].isdigit() + self._numbers[place] + " " * rest[:1].isdigit()
            elif not self._is_paired(place) and text[-1:].strip() and rest[:1].isalnum():
                text += " "  # As a line break does, it may separate words.
            text += rest
        self._text = text
        self._phrases = {
            opening: phrase
            for opening, closing in itertools.islice(self._pairs.items(), _MOST_PHRASES)
            if (phrase := text[self._offsets[opening] : self._offsets[closing]].strip())
            and phrase != text.strip()
        }

    def texts(self) -> list[str]:
        """What to translate: the sentence, and the phrase inside each pair of tags."""
        if not _LETTER.search(self._text):
            return []
        # Taking a tag out may have joined what looks like another.
        return [_without_codes(text) for text in (self._text, *self._phrases.values())]

    def restored(self, translations: Sequence[str]) -> str:
        """The translation of `texts`, with every code of the source and no other."""
        if not translations or not (output := _without_codes(translations[0])):
            return self._source
        phrases = dict(zip(self._phrases, map(_without_codes, translations[1:]), strict=True))
        spans = self._number_spans(output)
        found = {place: start for place, (start, _) in spans.items()}
        for opening, phrase in phrases.items():
            if span := _find(phrase, output) or _find(self._phrases[opening], output):
                found[opening], found[self._pairs[opening]] = span
        guessed = self._guessed_places(output)
        # Places that were found may cross. Those of the source's order cannot.
        for places in (guessed | found, self._in_source_order(guessed | found, spans)):
            if gives_back(self._source, restored := self._inserted(output, places, spans)):
                return restored
        return self._source

    def _is_paired(self, place: int) -> bool:
        return place in self._pairs or place in self._pairs.values()

    def _number_spans(self, output: str) -> dict[int, tuple[int, int]]:
        spans = {
            place: found.span()
            for place, number in self._numbers.items()
            if (found := regex.search(rf"(?<!\d){number}(?!\d)", output))
        }
        ordered = [place for place in spans if in_order([self._codes[place]])]
        return spans | dict(zip(ordered, sorted(spans[place] for place in ordered), strict=True))

    def _guessed_places(self, output: str) -> dict[int, int]:
        """At the edge of a word, as far into the output as each code was into the source."""
        words, size = list(_WORD.finditer(output)), len(self._text.rstrip())
        starts = [*(word.start() for word in words), len(output)]
        ends = [0, *(word.end() for word in words)]
        places = {}
        for place, offset in enumerate(self._offsets):
            aim = offset / size * len(output)
            edges = ends if self._codes[place].startswith("</") else starts
            places[place] = min(edges, key=lambda edge: abs(edge - aim))
        return places

    def _in_source_order(
        self, places: dict[int, int], spans: dict[int, tuple[int, int]]
    ) -> dict[int, int]:
        """Tags keep their order, and so do placeholders, if one of them was lost."""
        tags = [place for place, code in enumerate(self._codes) if is_tag(code)]
        lost = [] if len(spans) == len(self._numbers) else list(self._numbers)
        for kind in (tags, lost):
            places = places | dict(zip(kind, sorted(places[it] for it in kind), strict=True))
        return places

    def _inserted(
        self, output: str, places: dict[int, int], spans: dict[int, tuple[int, int]]
    ) -> str:
        copied = dict(spans.values())
        pieces, done = [], 0
        for place in sorted(places, key=lambda place: (places[place], place)):
            code, at = self._codes[place], places[place]
            pieces.append(output[done:at])
            done = max(done, at)
            if is_tag(code):
                pieces.append(code)
            elif at in copied:
                done = max(done, copied.pop(at))
                pieces.append(code)
            else:
                before, after = "".join(pieces)[-1:], output[done : done + 1]
                pieces.append(" " * before.isalnum() + code + " " * after.isalnum())
        restored = "".join([*pieces, output[done:]])
        for number in self._numbers.values():  # One that the model wrote twice.
            restored = regex.sub(rf" ?(?<!\d){number}(?!\d)", "", restored)
        return restored.strip()


def _without_codes(text: str) -> str:
    while CODE.search(text):
        text = CODE.sub(" ", text)
    return regex.sub(" {2,}", " ", text).strip()


def _find(phrase: str, output: str) -> tuple[int, int] | None:
    """The whole words of the output that are most like the phrase, if any are much like it."""
    phrase = phrase.rstrip(".。") or phrase
    found = partial_ratio_alignment(_lower(phrase), _lower(output), score_cutoff=_LEAST_LIKENESS)
    if not phrase or found is None:
        return None
    words = [
        word
        for word in _WORD.finditer(output)
        if 2 * (min(word.end(), found.dest_end) - max(word.start(), found.dest_start))
        >= min(len(word[0]), len(phrase))
    ]
    return (words[0].start(), words[-1].end()) if words else None


def _lower(text: str) -> str:
    """Of the same length, so that places in it are places in the text."""
    return "".join(character.lower()[0] for character in text)
