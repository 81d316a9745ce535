"""A sentence without its protected spans, and how they go back into its translation."""

import itertools
from bisect import bisect_left
from collections.abc import Mapping, Sequence

import regex
from rapidfuzz.fuzz import partial_ratio_alignment

from damt_bench.datasets.text.inline_codes import (
    CODE,
    codes_in,
    find_codes,
    gives_back,
    in_order,
    is_closing,
    tag_name,
    tag_pairs,
)
from damt_bench.datasets.text.protected_spans import Span
from damt_bench.datasets.text.sentence_splitting import cut_to_fit, sentences_in
from damt_bench.datasets.text.writing import UNSPACED_LETTER

_WORD = regex.compile(rf"{UNSPACED_LETTER.pattern}|(?:(?!{UNSPACED_LETTER.pattern})\w)+|\S")
_JOINS_SPANS = regex.compile(r"[^\w\s]*")
_LETTER = regex.compile(r"\p{L}")
_BREAK = regex.compile(
    r"(?i)(?:\\[nrt])+|</?(?:br|hr|p|div|li|[duo]l|d[dt]|t[dhr]|table|h[1-6]|title|para)\b[^>]*>"
)
_ORNAMENT = regex.compile(r"[\p{So}\p{Sk}\p{M}\p{Cf}…•‣]+")
_SOME_SPAN = "0"
# A span after a whole sentence, as in "It did not work. %s", is no part of it. "No. %d" is one.
_AFTER_THE_STOP = regex.compile(rf"(?r)(?<=\s\S+\s+\S+[.!?])(?:\s+{_SOME_SPAN})+")
_STOPS = (".", "。")
_LONGEST_SENTENCE = 600
"""In characters. Placing spans takes time in the square of their number, so it is bounded."""
_FIRST_NUMBER = 71
_LEAST_SIMILARITY = 70


def is_tag(span: str) -> bool:
    """Return whether a span is one opening or closing tag, which stands for no text."""
    return tag_name(span) is not None and (span == "[" or bool(CODE.fullmatch(span)))


class MaskedSentence:
    """A sentence with no tags, and with a number, which models copy, for each other span."""

    def __init__(self, source: str, spans: Sequence[Span]) -> None:
        spans = _joined(source, spans)
        self.source, self._spans = source, [source[start:end] for start, end in spans]
        self._pairs = tag_pairs([span if is_tag(span) else "" for span in self._spans])
        self._paired = {*self._pairs, *self._pairs.values()}
        self._masks: dict[int, str] = {}
        self._padding: dict[int, tuple[bool, bool]] = {}
        """Whether a space was put before and after each mask, to keep it from a word."""
        self._offsets: list[int] = []
        """Where each span stood in `text`."""
        numbers = map(str, itertools.count(_FIRST_NUMBER))
        unused = (number for number in numbers if number not in source)
        next_starts = [*(span.start for span in spans), len(source)]
        text = source[: next_starts[0]]
        for place, span in enumerate(spans):
            rest = source[span.end : next_starts[place + 1]]
            self._offsets.append(len(text))
            if not is_tag(self._spans[place]):
                self._masks[place] = next(unused)
                before, after = self._padding[place] = text[-1:].isalnum(), rest[:1].isalnum()
                text += " " * before + self._masks[place] + " " * after
            elif place not in self._paired and text[-1:].strip() and rest[:1].isalnum():
                text += " "  # As a line break does, the tag may separate words.
            text += rest
        self._text = text
        self._phrases = {
            opening: phrase
            for opening, closing in self._pairs.items()
            if (phrase := without_codes(text[self._offsets[opening] : self._offsets[closing]]))
        }
        self.text = without_codes(text)  # Taking out a tag may have joined what looks like one.

    def phrases(self) -> list[str]:
        """Return the phrases inside tags whose translations are needed to place those tags."""
        return [phrase for phrase in self._phrases.values() if _LETTER.search(phrase)]

    def has_all_masks(self, translation: str) -> bool:
        return len(self._masks_in(translation)) == len(self._masks)

    def restored(self, translation: str, phrases: Mapping[str, str]) -> str | None:
        """Return the translation with every span of the source, or None if that cannot be done."""
        if not (output := without_codes(translation)):
            return None
        masks = self._masks_in(output)
        places = self._guessed_places(output) | {place: at.start for place, at in masks.items()}
        for opening, phrase in self._phrases.items():
            translated = without_codes(phrases.get(phrase, phrase))
            if found := _find(translated, output) or _find(phrase, output):
                places[opening], places[self._pairs[opening]] = found
        # Places that were found may cross. Those in the source's order cannot.
        attempts = [places, self._in_source_order(places, masks)]
        has_unpaired_tags = len(self._paired) + len(self._masks) < len(self._spans)
        for attempt in attempts[has_unpaired_tags:]:
            if gives_back(self.source, restored := self._inserted(output, attempt, masks)):
                return restored
        return None

    def _masks_in(self, output: str) -> dict[int, Span]:
        """Find the masks. Unnamed placeholders, such as %s, take theirs in the source's order."""
        masks = {
            place: Span(*found.span())
            for place, mask in self._masks.items()
            if (found := regex.search(rf"(?<!\d){mask}(?!\d)", output))
        }
        ordered = [place for place in masks if in_order(codes_in(self._spans[place]))]
        return masks | dict(zip(ordered, sorted(masks[place] for place in ordered), strict=True))

    def _guessed_places(self, output: str) -> dict[int, int]:
        """Put each span at a word's edge, as far into the output as it was into the source."""
        words, size = list(_WORD.finditer(output)), len(self._text.rstrip())
        starts = [*(word.start() for word in words), len(output)]
        ends = [0, *(word.end() for word in words)]
        places = {}
        for place, offset in enumerate(self._offsets):
            aim = offset / size * len(output)
            edges = ends if is_closing(self._spans[place]) else starts
            places[place] = min(edges, key=lambda edge: abs(edge - aim))
        return places

    def _in_source_order(self, places: dict[int, int], masks: dict[int, Span]) -> dict[int, int]:
        """Tags keep their order. So do the other spans, if a mask was lost."""
        tags = [place for place in range(len(self._spans)) if place not in self._masks]
        others = [] if len(masks) == len(self._masks) else list(self._masks)
        for kind in (tags, others):
            positions = sorted(places[place] for place in kind)
            places = places | dict(zip(kind, positions, strict=True))
        return places

    def _inserted(self, output: str, places: dict[int, int], masks: dict[int, Span]) -> str:
        mask_ends = dict(masks.values())
        repeated = regex.compile(r" ?(?<!\d)\L<masks>(?!\d)", masks=list(self._masks.values()))

        def copied(start: int, end: int) -> str:
            return repeated.sub("", output[start:end]) if self._masks else output[start:end]

        restored, done = "", 0
        for place in sorted(places, key=lambda place: (places[place], place)):
            span, at = self._spans[place], places[place]
            restored += copied(done, at)
            done = max(done, at)
            if place not in self._masks:
                restored += span
            elif at in mask_ends:
                done = max(done, mask_ends.pop(at))
                before, after = self._padding[place]
                restored = (restored.removesuffix(" ") if before else restored) + span
                done += after and output[done : done + 1] == " "
            else:
                before, after = restored[-1:].isalnum(), output[done : done + 1].isalnum()
                restored += " " * before + span + " " * after
        return (restored + copied(done, len(output))).strip()


def masked_sentences(line: str, spans: Sequence[Span], language: str) -> list[str | MaskedSentence]:
    """Cut a line into masked sentences, and the text between them, which is to be copied.

    That text has the line breaks, and the tags and emoji that stand around whole sentences.
    """
    texts = [line[start:end] for start, end in spans]
    pairs = tag_pairs([text if is_tag(text) else "" for text in texts])
    partners = pairs | {closing: opening for opening, closing in pairs.items()}
    starts = [span.start for span in spans]
    sentences = _sentences(line, spans, language)
    next_starts = [*(sentence.start for sentence in sentences), len(line)][1:]
    parts: list[str | MaskedSentence] = []
    done = 0
    for (start, end), limit in zip(sentences, next_starts, strict=True):
        # A tag at the sentence's edge belongs to it if its partner is inside.
        for place in range(bisect_left(starts, start), bisect_left(starts, end)):
            for span in (spans[place], spans[partners.get(place, place)]):
                if done <= span.start and span.end <= limit:
                    start, end = min(start, span.start), max(end, span.end)
        inside = spans[bisect_left(starts, start) : bisect_left(starts, end)]
        shifted = [Span(span.start - start, span.end - start) for span in inside]
        parts += [line[done:start], MaskedSentence(line[start:end], shifted)]
        done = end
    return [*parts, line[done:]]


def _sentences(line: str, spans: Sequence[Span], language: str) -> list[Span]:
    """Return where the sentences that have words are, without the tags and emoji around them."""
    characters = list(line)
    for start, end in spans:
        text = line[start:end]
        is_silent = is_tag(text) or _ORNAMENT.fullmatch(text)
        shown = "\n" if _BREAK.fullmatch(text) else " " if is_silent else _SOME_SPAN
        characters[start:end] = shown.ljust(end - start)
    outline, sentences, end = "".join(characters), [], 0
    for paragraph in outline.split("\n"):
        for sentence in sentences_in(paragraph.strip(), language):
            for piece in cut_to_fit(sentence, lambda text: len(text) <= _LONGEST_SENTENCE):
                start = outline.index(piece, end)
                end = start + len(piece)
                if _LETTER.search(piece):
                    appended = _AFTER_THE_STOP.match(piece)
                    sentences.append(Span(start, start + appended.start() if appended else end))
    return sentences


def without_codes(text: str) -> str:
    """Return the text with no tag or placeholder, and with single spaces."""
    while codes := find_codes(text):
        for code in reversed(codes):
            text = f"{text[: code.start()]} {text[code.end() :]}"
    return regex.sub(" {2,}", " ", text).strip()


def _joined(source: str, spans: Sequence[Span]) -> list[Span]:
    """Give one mask to spans that only punctuation separates, such as %s:%d."""
    joined: list[Span] = []
    for span in spans:
        if (
            joined
            and _JOINS_SPANS.fullmatch(source, joined[-1].end, span.start)
            and not any(is_tag(source[start:end]) for start, end in (joined[-1], span))
        ):
            joined[-1] = Span(joined[-1].start, span.end)
        else:
            joined.append(span)
    return joined


def _find(phrase: str, output: str) -> Span | None:
    """Return the whole words of the output that are most like the phrase, if any are close."""
    has_stop, phrase = phrase.endswith(_STOPS), phrase.rstrip("".join(_STOPS)) or phrase
    found = partial_ratio_alignment(_lower(phrase), _lower(output), score_cutoff=_LEAST_SIMILARITY)
    if not phrase or found is None:
        return None
    words = [
        word
        for word in _WORD.finditer(output)
        if 2 * (min(word.end(), found.dest_end) - max(word.start(), found.dest_start))
        >= min(len(word[0]), len(phrase))
    ]
    if not words:
        return None
    end = words[-1].end()
    return Span(words[0].start(), end + (has_stop and output.startswith(_STOPS, end)))


def _lower(text: str) -> str:
    """Return the text in lower case and at the same length, so that places in it still hold."""
    return "".join(character.lower()[0] for character in text)
