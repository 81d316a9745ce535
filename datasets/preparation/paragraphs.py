"""Find held-out sentences where they share a line with others."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate, pairwise

import numpy as np
import regex
import sentencex
from numpy.typing import NDArray

from damt_bench.datasets.preparation.cleaning import length_in_letters, length_in_words
from damt_bench.datasets.preparation.disguises import BREAK
from damt_bench.datasets.text.languages import primary
from damt_bench.datasets.text.normalisation import letters
from damt_bench.datasets.text.writing import UNSPACED_LETTER, writing_of

# Anything shorter, such as "Thank you very much.", turns up in unrelated text.
LEAST_WORDS, LEAST_LETTERS = 4, 20
# Without capitals or stops to go by, only its length tells a sentence from a phrase.
LEAST_UNMARKED_WORDS = 10
# From this length, what ends in a stop is a sentence even if it opens with a name.
LEAST_STOPPED_WORDS = 6

_MOST_PIECES = 8
_OPENING_BYTES = 16
_SLOT_BITS = 23
_CAPITALISE_NOUNS = ("de", "deu", "ger", "gsw", "lb", "ltz")
_STOPS = r"\p{Sentence_Terminal}…།"
_STOP = regex.compile(rf"(?!\.\d)[{_STOPS}{BREAK}\r•|]")
_LAST_MARK = regex.compile(rf"(?r)([{_STOPS}:;])[\s\p{{Pe}}\p{{Quotation_Mark}}]*\Z")
_LEADS_IN = regex.compile(r"[:;\p{Quotation_Mark}\p{Ps}]|\s\p{Pd}")
_CARRIES_ON = regex.compile(r"[,:;/(\[，、：；（]|^\p{Pd}$")
_MAY_END = regex.compile(
    rf"(?<=[{_STOPS}{BREAK}•|])(?![\d{_STOPS}])"
    rf"|(?<={UNSPACED_LETTER.pattern})\s|(?<![,:;/])\s(?=\W{{0,2}}(?P<capital>\p{{Lu}}\p{{L}}*))"
)
_BEFORE_NUMBER = re.compile(r"\. ?\d[^.!?]*")
_INNER_WORD = regex.compile(r"(?<=\p{Ll} )\p{L}+")
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True, slots=True)
class _Sought:
    whole: bool
    """Whether it is a whole held-out line, and not one sentence of it."""
    last_mark: str
    """The stop, colon or semicolon that ends it. A title has none."""
    words: float


class _Edge(IntEnum):
    """How clearly a sentence begins or ends at some place in a line."""

    NONE = 0
    CAPITAL = 1
    """It may be that of a name or noun, and counts only if a stop marks the other edge."""
    LIKELY = 2
    STOP = 3


class _Capitals:
    """Which capitals open a sentence, going by how the held-out text writes words inside one."""

    def __init__(self, language: str) -> None:
        self._capitalises_nouns = primary(language) in _CAPITALISE_NOUNS
        self._inside = Counter[str]()

    def learn(self, line: str) -> None:
        self._inside.update(_INNER_WORD.findall(line))

    def opens_sentence(self, word: str, if_unknown: bool = False, learned: bool = False) -> bool:
        """Return whether a capital opens a sentence. With `learned`, one use of it is ignored."""
        as_written, lowered = max(0, self._inside[word] - learned), self._inside[word.lower()]
        if as_written or lowered:
            return lowered >= as_written
        return if_unknown or not (self._capitalises_nouns or word.isupper())


class SentenceFinder:
    """Held-out lines and their sentences, known by their letters alone.

    Each place in a text is looked up by the letters that open there, so the time to search does
    not grow with the number of sentences sought.
    """

    def __init__(self, held_out: Sequence[tuple[str, str]]) -> None:
        """Index the held-out lines, each of which comes with its language."""
        self._sought: dict[bytes, _Sought] = {}
        self._runs: set[int] = set()
        self._capitals = {language: _Capitals(language) for _, language in held_out}
        for line, language in held_out:
            self._capitals[language].learn(line)
        for line, language in held_out:
            self._add(line, whole=True)
            for block in line.split(BREAK):
                for sentence in sentencex.segment(primary(language), block):
                    self._add(sentence, whole=False)
            self._add_runs(line, self._capitals[language])
        self._lengths: dict[bytes, set[int]] = defaultdict(set)
        for key in self._sought:
            self._lengths[key[:_OPENING_BYTES]].add(len(key))
        self._slots = np.zeros(1 << _SLOT_BITS, bool)
        self._slots[_slots(b"".join(self._lengths))[::_OPENING_BYTES]] = True

    def _add(self, sentence: str, whole: bool) -> None:
        key = letters(sentence)
        if key in self._sought and (self._sought[key].whole or not whole):
            return
        words = _words(sentence)
        if _is_long_enough(words, length_in_letters(key.decode())):
            mark = _LAST_MARK.search(sentence)
            self._sought[key] = _Sought(whole, mark[1] if mark else "", words)

    def _add_runs(self, line: str, capitals: _Capitals) -> None:
        """Add the other runs that may be sentences. They match only whole training lines."""
        ends = [
            end.start()
            for end in _MAY_END.finditer(line)
            if not end["capital"] or capitals.opens_sentence(end["capital"], learned=True)
        ]
        pieces = [line[start:end] for start, end in pairwise([0, *ends, len(line)])]
        measured = [
            (key, _words(piece)) for piece in (pieces if ends else ()) if (key := letters(piece))
        ]
        for first in range(len(measured)):
            run, words = b"", 0.0
            for key, more in measured[first : first + _MOST_PIECES]:
                run, words = run + key, words + more
                if _is_long_enough(words, length_in_letters(run.decode())):
                    self._runs.add(hash(run))

    def search(
        self, lines: Sequence[str], keys: Sequence[bytes], language: str
    ) -> Iterator[tuple[int, bool]]:
        """Yield each line that holds a sentence, and whether that is a whole held-out line.

        `keys` are the letters of the lines.
        """
        yield from ((number, False) for number, key in enumerate(keys) if hash(key) in self._runs)
        capitals = self._capitals.get(language) or _Capitals(language)
        starts = np.cumsum([0, *map(len, keys)])
        places = np.flatnonzero(self._slots[_slots(b"".join(keys))])
        numbers = np.searchsorted(starts, places, side="right") - 1
        spans = defaultdict(list)
        for number, at in zip(numbers.tolist(), (places - starts[numbers]).tolist(), strict=True):
            key = keys[number]
            for length in self._lengths.get(key[at : at + _OPENING_BYTES], ()):
                if at + length <= len(key) and (found := self._sought.get(key[at : at + length])):
                    spans[number].append((at, at + length, found))
        for number, each in spans.items():
            line = _Line(lines[number], language, capitals)
            if standing := list(line.sentences_among(each)):
                yield number, any(sentence.whole for sentence in standing)


class _Line:
    """Tells a sentence of a line from words that are only part of one.

    Places count the bytes of the line's letters.
    """

    def __init__(self, text: str, language: str, capitals: _Capitals) -> None:
        self.text, self.capitals = text, capitals
        self.uncased = not writing_of(language).spaced or text == text.lower()
        sizes = list(map(_letter_bytes, text))
        self.columns = [column for column, size in enumerate(sizes) if size]
        places = accumulate(filter(None, sizes), initial=0)
        self.letter_at = {place: letter for letter, place in enumerate(places)}

    def sentences_among(self, spans: Sequence[tuple[int, int, _Sought]]) -> Iterator[_Sought]:
        starts, ends = {span[0] for span in spans}, {span[1] for span in spans}
        for start, end, sought in spans:
            opening = _Edge.STOP if start in ends else self._edge(start, sought, opening=True)
            closing = _Edge.STOP if end in starts else self._edge(end, sought, opening=False)
            weaker, stronger = sorted((opening, closing))
            if weaker >= _Edge.LIKELY or (weaker, stronger) == (_Edge.CAPITAL, _Edge.STOP):
                yield sought

    def _edge(self, place: int, sought: _Sought, opening: bool) -> _Edge:
        letter = self.letter_at.get(place)
        if letter is None:
            return _Edge.NONE
        if letter in (0, len(self.columns)):
            return _Edge.LIKELY
        before, after = self.columns[letter - 1 : letter + 1]
        gap = self.text[before + 1 : after]
        word = match[0] if (match := _WORD.match(self.text, after)) else ""
        unspaced = any(UNSPACED_LETTER.match(self.text, column) for column in (before, after))
        if sought.last_mark and (_LEADS_IN.search(gap) if opening else sought.last_mark in gap):
            return _Edge.LIKELY if opening or not word[:1].isupper() else _Edge.STOP
        # The stop of "No. 5 of" ends nothing.
        abbreviates = not opening and not self.uncased and _BEFORE_NUMBER.fullmatch(gap)
        if (_STOP.search(gap) and not abbreviates) or (unspaced and gap.isspace()):
            return _Edge.STOP
        if _CARRIES_ON.search(gap):
            return _Edge.NONE
        is_long = sought.words >= LEAST_UNMARKED_WORDS
        if self.uncased and is_long and (gap or unspaced):
            return _Edge.LIKELY
        if not word[:1].isupper():
            return _Edge.NONE
        stopped = bool(sought.last_mark)
        if (stopped and sought.words >= LEAST_STOPPED_WORDS) or (is_long and not opening):
            return _Edge.LIKELY
        return _Edge.LIKELY if self.capitals.opens_sentence(word, stopped) else _Edge.CAPITAL


def _words(text: str) -> float:
    return length_in_words(" ".join(filter(_WORD.search, text.split())))


def _is_long_enough(words: float, letter_count: int) -> bool:
    return words >= LEAST_WORDS and letter_count >= LEAST_LETTERS


@functools.cache
def _letter_bytes(character: str) -> int:
    return len(letters(character))


def _slots(text: bytes) -> NDArray[np.uint64]:
    """Return, for each place in the text, a hash of the bytes that begin there."""
    eights = np.ndarray(len(text) + 8, "<u8", text + bytes(_OPENING_BYTES), strides=(1,))
    mixed: NDArray[np.uint64] = eights[:-8] * np.uint64(0x9E3779B97F4A7C15)
    mixed += eights[8:]
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed >>= np.uint64(64 - _SLOT_BITS)
    return mixed
