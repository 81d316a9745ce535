"""A translation memory: approved translations, looked up by exact or fuzzy match of the source."""

import functools
import unicodedata
from collections.abc import Iterable

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

from damt_bench.base.segments import Flag, Translation
from damt_bench.datasets.text.accelerators import find_accelerator
from damt_bench.datasets.text.inline_codes import gives_back
from damt_bench.datasets.text.protected_spans import blanked, spans_in
from damt_bench.datasets.text.white_space import cut_at_layout, edges_of
from damt_bench.methods.engines.retrieval.edit_distance import EditDistance

SAFE_MATCH = 0.85
"""The least similarity at which a match is taken unedited, unless the user says otherwise."""
BEST_FUZZY_MATCH = 0.99
"""As in translation tools, a source that differs only in case is not 100%."""
_NUMBER = regex.compile(r"[-−+]?\p{N}+(?:[.,]\p{N}+)*")


class TranslationMemory:
    """Approved pairs, in which matches of at least `threshold` are found. 1 means exact ones."""

    def __init__(
        self, pairs: Iterable[tuple[str, str]], threshold: float = SAFE_MATCH, strict: bool = True
    ) -> None:
        """Without `strict`, a fuzzy match need only agree in its tags and placeholders."""
        self._threshold, self._strict = threshold, strict
        self._entries: dict[str, list[tuple[str, str]]] = {}
        for source, target in pairs:
            if source.strip() and target.strip():
                self._entries.setdefault(_key(source), []).append((source, target))
        self._keys = list(self._entries)

    def best(self, text: str) -> Translation | None:
        """Return the translation of the most similar source that agrees with the text."""
        if entries := self._entries.get(_key(text)):
            return _exact(text, entries)
        if self._threshold > BEST_FUZZY_MATCH or not self._keys:
            return None
        scores = self._index.scores(text)
        close = np.flatnonzero((scores >= self._threshold) & (scores > 0))
        for number in close[np.argsort(-scores[close], kind="stable")]:
            source, target = self._entries[self._keys[number]][-1]
            score = float(scores[number])
            if self._strict and score == 1:  # The same words, as in "Print" and "Print...".
                score = Levenshtein.normalized_similarity(_key(source).lower(), _key(text).lower())
            agrees = not self._strict or _details(source) == _details(text)
            if score >= self._threshold and agrees and gives_back(text, target):
                return _fuzzy(text, target, score)
        return None

    @functools.cached_property
    def _index(self) -> EditDistance:
        return EditDistance(self._keys, self._threshold)


def _key(source: str) -> str:
    return " ".join(unicodedata.normalize("NFC", source).split())


def _details(source: str) -> tuple[object, ...]:
    """Return what two sources must share before one's translation can stand for the other's."""
    accelerator = find_accelerator(source)
    text = accelerator.unmarked if accelerator else source
    spans = [text[start:end] for start, end in spans_in(text)]
    return _NUMBER.findall(blanked(text)), spans, accelerator and accelerator.mark


def _exact(text: str, entries: list[tuple[str, str]]) -> Translation:
    """Prefer entries whose white space is the text's too, and of those the last."""
    entries = [entry for entry in entries if entry[0] == text] or entries
    source, target = entries[-1]
    if _layout(source) != _layout(text) and _layout(target) != _layout(text):
        return _fuzzy(text, target, 1.0)
    targets = dict.fromkeys(other.strip() for _, other in reversed(entries))
    flags = {Flag.SEVERAL_MATCHES} if len(targets) > 1 else set()
    flags |= set() if gives_back(text, target) else {Flag.DOUBTFUL_SPAN}
    return Translation(_fitted(text, target), frozenset(flags), "memory", 1.0, tuple(targets)[1:])


def _fuzzy(text: str, target: str, similarity: float) -> Translation:
    score = min(similarity, BEST_FUZZY_MATCH)
    return Translation(_fitted(text, target), frozenset({Flag.FUZZY_MATCH}), "memory", score)


def _layout(text: str) -> list[str]:
    return cut_at_layout(text.strip())[1::2]


def _fitted(text: str, target: str) -> str:
    """Return the target with the text's outer white space, and on one line if the text is."""
    before, middle, after = edges_of(text)
    target = target.strip() if "\n" in middle else " ".join(target.strip().splitlines())
    return before + target + after
