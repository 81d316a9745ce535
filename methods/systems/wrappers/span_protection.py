"""The wrapper that makes any system give back the layout and the protected spans of its input."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import regex

from damt_bench.base.options import Options
from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.datasets.text.accelerators import find_accelerator
from damt_bench.datasets.text.capitals import in_capitals, is_in_capitals, sentence_case
from damt_bench.datasets.text.icu_messages import CHOICE_START, first_choice
from damt_bench.datasets.text.inline_codes import codes_in, gives_back
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.protected_spans import (
    Patterns,
    blanked,
    changed_outside_spans,
    missing_literals,
    spans_in,
    unreadable_spans,
    without_amounts,
)
from damt_bench.datasets.text.white_space import cut_at_layout, edges_of, unwrapped, wrapped_like
from damt_bench.datasets.text.writing import words
from damt_bench.methods.systems.system import System, checked_decode
from damt_bench.methods.systems.wrappers.span_masking import MaskedSentence, masked_sentences
from damt_bench.methods.systems.wrappers.wrapper import Wrapper

_APOSTROPHE_ENTITY = regex.compile(r"(?<=\p{L})&(?:apos|#0?39|rsquo);(?=\p{L})")
_INSIDE_A_WORD = regex.compile(r"(?<=\p{L})(?:(?P<apostrophe>[’ʼ´`])|\p{Cf})(?=\p{L})")
_TAG_AFTER_A_LETTER = regex.compile(r"\p{Cased}<[A-Za-z\d][^<>]*+(?<!/|<br)>\S")
_ICU_QUOTE = regex.compile(r"'(?=[{}#])")
_ICU_NUMBER = "{0_}"
"""A placeholder that stands for the # of a plural while its branch is translated."""
_WORDS_OF_A_COPY = 3
_SUBWORDS_OF_CAPITALS = 1.5
"""Capitals that take this many times the subwords of their sentence case are new to a model."""


@dataclass
class SpanProtection(Wrapper):
    """A system that gives back the layout and the protected spans of its input.

    A line that the inner system gets right stays. Any other is translated again without its spans.
    """

    pair: Pair
    keep: tuple[str, ...] = ()
    """Regular expressions for further spans to protect."""

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        keep = [regex.compile(pattern) for pattern in self.keep]
        lines = waiting = [
            _Line(segment.text, self.system, self.pair, keep) for segment in segments
        ]
        segment_of = dict(zip(lines, segments, strict=True))
        # Each round asks the system, in one batch, for all that any line still needs.
        while waiting := [line for line in waiting if not line.finish()]:
            asked = [(line, text) for line in waiting for text in line.requests]
            batch = [replace(segment_of[line], text=text) for line, text in asked]
            answers = checked_decode(self.system, batch, search)
            for (line, text), answer in zip(asked, answers, strict=True):
                line.answers[text] = answer
        return [line.translation for line in lines]


class _Line:
    """The translation of one line, which is worked out again whenever new answers have come.

    Each step, from `_message` down to `_masked`, takes one thing off the text, passes the rest to
    the next step, and puts that thing back.
    """

    def __init__(self, source: str, system: System, pair: Pair, keep: Patterns) -> None:
        self._source, self._system, self._pair = source, system, pair
        # What makes <note> a tag is its </note>, which may be in another piece of the line.
        names = {code[2:-1] for code in codes_in(source) if code.startswith("</")}
        self._keep = [*keep, regex.compile(r"<\L<names>>", names=names)] if names else keep
        self.answers: dict[str, Translation] = {}
        self.requests: dict[str, None] = {}
        self.translation = Translation(source)

    def finish(self) -> bool:
        """Set `translation` and return True, or list in `requests` what is needed first."""
        self.requests = {}
        translation = self._message(self._source)
        if self.requests:
            return False
        is_whole = Flag.DOUBTFUL_SPAN in translation.flags or gives_back(
            self._source, translation.text
        )
        self.translation = translation if is_whole else _untranslated(self._source)
        return True

    def _ask(self, text: str) -> Translation | None:
        if text not in self.answers:
            self.requests[text] = None
        return self.answers.get(text)

    def _message(self, text: str, unwrap: bool = True) -> Translation:
        """Keep the white space at the ends, the tabs and the line breaks."""
        before, text, after = edges_of(text)
        if not text:
            return Translation(before)
        if CHOICE_START.search(text):
            return _joined([before, self._checked(text), after])
        parts = cut_at_layout(text, self._keep, unwrap)
        translated = (part if part.isspace() else self._paragraph(part) for part in parts)
        return _joined([before, *translated, after])

    def _paragraph(self, text: str) -> Translation:
        """Translate a wrapped sentence whole, and wrap its translation."""
        if (line := unwrapped(text)) == text:
            return self._label(text)
        translation = self._label(line)
        wrapped = wrapped_like(text, translation.text, self._keep)
        return replace(translation, text=wrapped) if wrapped else self._message(text, unwrap=False)

    def _label(self, text: str) -> Translation:
        """Translate a string without its accelerator, and put one back."""
        if not (accelerator := find_accelerator(text, self._keep)):
            return self._cased(text)
        translation = self._cased(accelerator.unmarked)
        if translation.text == accelerator.unmarked:
            return replace(translation, text=text)
        if not translation.text:
            return translation
        marked = replace(translation, text=accelerator.put_into(translation.text, self._keep))
        is_doubtful = accelerator.is_doubtful and not accelerator.is_kept_in(marked.text)
        return marked.flagged([Flag.DOUBTFUL_SPAN]) if is_doubtful else marked

    def _cased(self, text: str) -> Translation:
        """Translate capitals in sentence case, if the model's vocabulary has no words for them."""
        if not is_in_capitals(text, self._keep):
            return self._checked(text)
        plain, count = (
            sentence_case(text, self._pair.source, self._keep),
            self._system.count_subwords,
        )
        if count(blanked(text)) <= _SUBWORDS_OF_CAPITALS * count(blanked(plain)):
            return self._checked(text)
        translation = self._checked(plain)
        capitals = in_capitals(translation.text, self._pair.target, self._keep)
        return replace(translation, text=capitals)

    def _checked(self, text: str) -> Translation:
        """Take the system's own translation if it is right in every span, or else repair it."""
        if self._system.unreadable(text) or len(cut_at_layout(text)) > 1:
            return self._repaired(text)
        if (answer := self._ask(text)) is None:
            return Translation(text)
        if self._is_copy(text, answer.text):
            return self._repaired(text) if codes_in(text) else answer.flagged([Flag.UNTRANSLATED])
        if self._is_intact(text, answer.text):
            return answer if answer.text.strip() else answer.flagged([Flag.EMPTY])
        source = without_amounts(text, answer.text, self._pair.source)
        output = without_amounts(answer.text, text, self._pair.target)
        if self._is_intact(source, output):
            return answer.flagged([Flag.DOUBTFUL_SPAN])
        # What looks like a literal may be none, so it does not justify a guess. A code does.
        needs_guess = not (answer.text and gives_back(text, answer.text)) or (
            missing_literals(text, answer.text, self._keep) > missing_literals(text, answer.text)
        )
        repaired = self._repaired(text, guess=needs_guess)
        has_failed = not needs_guess and Flag.UNTRANSLATED in repaired.flags
        return answer.flagged([Flag.DOUBTFUL_SPAN]) if has_failed else repaired

    def _repaired(self, text: str, guess: bool = True) -> Translation:
        """Translate each sentence without its spans, and put them back.

        With `guess`, a span whose mask the system lost is put where it stood in the source.
        """
        if CHOICE_START.search(text):
            return self._choice(text)
        unreadable = self._system.unreadable(text)
        text = changed_outside_spans(text, self._keep, partial(_with_whole_words, unreadable))
        text = _APOSTROPHE_ENTITY.sub("'", text)
        passed = unreadable_spans(text, unreadable, self._keep)
        parts = masked_sentences(
            text, sorted([*spans_in(text, self._keep), *passed]), self._pair.source
        )
        repaired = _joined(
            part if isinstance(part, str) else self._masked(part, guess) for part in parts
        )
        if any(regex.search(r"\p{L}", text[start:end]) for start, end in passed):
            repaired = repaired.flagged([Flag.UNREADABLE])  # A word was left as it is.
        return repaired if repaired.text == text else repaired.flagged([Flag.SPANS_RESTORED])

    def _masked(self, sentence: MaskedSentence, guess: bool) -> Translation:
        answer = self._ask(sentence.text)
        phrases = {phrase: self._ask(phrase) for phrase in sentence.phrases()}
        if answer is None or self.requests:
            return Translation(sentence.source)
        if self._is_copy(sentence.text, answer.text) or not (
            guess or sentence.has_all_masks(answer.text)
        ):
            return _untranslated(sentence.source)
        if answer.text == sentence.text:
            return replace(answer, text=sentence.source)
        translated = {phrase: found.text for phrase, found in phrases.items() if found}
        restored = sentence.restored(answer.text, translated)
        return replace(answer, text=restored) if restored else _untranslated(sentence.source)

    def _choice(self, text: str) -> Translation:
        """Translate each branch of an ICU plural or select as a whole sentence."""
        choice = first_choice(text)
        around = choice.before + choice.after if choice else ""
        if not choice or "#" in around or CHOICE_START.search(around) or _ICU_QUOTE.search(text):
            return _untranslated(text)
        parts: list[str | Translation] = [choice.header]
        for key, branch in zip(choice.keys, choice.branches, strict=True):
            sentence = choice.before + branch.replace("#", _ICU_NUMBER) + choice.after
            translation = self._message(sentence)
            # In ICU, the apostrophe of l'{name} would turn the placeholder into text.
            written = _ICU_QUOTE.sub("’", f"{translation.text}}}").replace(_ICU_NUMBER, "#")
            parts += [f"{key}{{", replace(translation, text=written)]
        return _joined([*parts, choice.end]).flagged([Flag.SPANS_RESTORED])

    def _is_intact(self, source: str, output: str) -> bool:
        glued = len(_TAG_AFTER_A_LETTER.findall(output)) > len(_TAG_AFTER_A_LETTER.findall(source))
        return gives_back(source, output) and not (
            glued or missing_literals(source, output, self._keep)
        )

    def _is_copy(self, source: str, output: str) -> bool:
        if words(source) != words(output):
            return False
        return sum(map(str.isalpha, words(blanked(source, self._keep)))) >= _WORDS_OF_A_COPY


def _with_whole_words(unreadable: set[str], text: str) -> str:
    """Respell an unreadable apostrophe or soft hyphen, whose mask would cut its word in two."""

    def respelled(sign: regex.Match[str]) -> str:
        if sign[0] not in unreadable:
            return sign[0]
        return "'" if sign["apostrophe"] else ""

    return _INSIDE_A_WORD.sub(respelled, text)


def _untranslated(text: str) -> Translation:
    return Translation(text, frozenset({Flag.UNTRANSLATED}), "source")


def _joined(parts: Iterable[str | Translation]) -> Translation:
    """Join translations and the text between them. The result has the flags of all."""
    parts = [part for part in parts if part]
    translations = [part for part in parts if isinstance(part, Translation)]
    text = "".join(part if isinstance(part, str) else part.text for part in parts)
    if len(translations) == 1:
        alternatives = translations[0].alternatives if len(parts) == 1 else ()
        return replace(translations[0], text=text, alternatives=alternatives)
    flags = frozenset(flag for translation in translations for flag in translation.flags)
    origins = {translation.origin for translation in translations}
    return Translation(text, flags, "source" if origins <= {"source"} else "model")
