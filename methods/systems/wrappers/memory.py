"""The wrapper that answers from a translation memory before any model."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from damt_bench.base.corpus import Parallel
from damt_bench.base.options import Options
from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.methods.engines.retrieval.translation_memory import (
    BEST_FUZZY_MATCH,
    TranslationMemory,
)
from damt_bench.methods.systems.system import System, checked_decode


@dataclass
class MemorySystem(System):
    """A translation memory in front of a system, which gets the lines that have no match.

    Without a fallback, those lines stay untranslated.
    """

    pairs: Parallel | list[tuple[str, str]]
    threshold: float
    fallback: System | None = None
    strict: bool = True
    """Whether a fuzzy match must agree in its numbers and literals."""

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        matches = [self._memory.best(segment.text) for segment in segments]
        rest = [segment for segment, match in zip(segments, matches, strict=True) if not match]
        if self.fallback and rest:
            others = iter(checked_decode(self.fallback, rest, search))
        else:
            flags = frozenset({Flag.UNTRANSLATED})
            others = (Translation(segment.text, flags, "source") for segment in rest)
        return [match or next(others) for match in matches]

    @functools.cached_property
    def _memory(self) -> TranslationMemory:
        return TranslationMemory(self.pairs, self.threshold, self.strict)

    def wrapped(self, wrap: Callable[[System], System]) -> System:
        # The memory must see whole lines, and an approved translation needs no repair.
        return replace(self, fallback=self.fallback and self.fallback.wrapped(wrap))

    def training_text(self) -> list[str]:
        own = "Every in-domain pair, word for word."
        return [own, *self.fallback.training_text()] if self.fallback else [own]

    def holds_memory(self) -> bool:
        return True

    def save(self, folder: Path) -> None:
        save_value([self.pairs, self.threshold, self.fallback, self.strict], folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        pairs, threshold, fallback, *strict = load_value(folder)
        if not strict:  # It was scored when numbers could differ, and 1 meant the same words.
            return cls(pairs, min(threshold, BEST_FUZZY_MATCH), fallback, strict=False)
        return cls(pairs, threshold, fallback, *strict)
