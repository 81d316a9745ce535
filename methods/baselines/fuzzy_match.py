"""A translation memory in front of the base model."""

import functools
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel
from damt_bench.base.options import Options
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.task_data import Resource
from damt_bench.datasets.text.writing import words
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.neural_settings import Share
from damt_bench.methods.stacking.fitting import best_on_dev, fitting_step
from damt_bench.methods.systems.system import System
from damt_bench.metrics.criterion import Judge

# Of equal scores on dev the first wins, so the safest comes first.
THRESHOLDS = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5)
_ROUNDING = 1e-6
_TAKEN = "lines taken from the memory"


class FuzzyMatchOptions(Options):
    threshold: Share | None = None
    """The least likeness of a match, by edit distance over words. By default, the best on dev."""


class TranslationMemory:
    """Words are spelled as one character each, which is what rapidfuzz compares fastest."""

    def __init__(self, pairs: Parallel) -> None:
        self._targets = dict(pairs)  # Of several translations, the last is the newest.
        self._letters: dict[str, str] = {}
        self._sources: dict[str, list[str]] = {}
        for source in self._targets:
            for word in words(source):
                self._letters.setdefault(word, chr(len(self._letters) % sys.maxunicode + 1))
            self._sources.setdefault(self._spelled(source), []).append(source)
        self._choices = [spelled for spelled in self._sources if spelled]

    def best(self, sentence: str, threshold: float) -> tuple[float, str] | None:
        """The likeness and the target of the best match, if it reaches the threshold."""
        if sentence in self._targets:
            return 1.0, self._targets[sentence]
        likeness, spelled = Levenshtein.normalized_similarity, self._spelled(sentence)
        least = max(0.0, threshold - _ROUNDING)
        found = extractOne(spelled, self._choices, scorer=likeness, score_cutoff=least)
        if not (spelled and found):
            return None
        source = max(self._sources[found[0]], key=lambda source: likeness(source, sentence))
        return found[1], self._targets[source]

    def _spelled(self, sentence: str) -> str:
        return "".join(self._letters.get(word, "\0") for word in words(sentence))


@dataclass
class MemorySystem(System):
    pairs: Parallel
    threshold: float
    fallback: System

    def translate(self, sentences: Sequence[str]) -> list[str]:
        matches = [self._memory.best(sentence, self.threshold) for sentence in sentences]
        unmatched = [line for line, match in zip(sentences, matches, strict=True) if not match]
        notes, taken = step_context().notes, len(sentences) - len(unmatched)
        notes[_TAKEN] = notes.get(_TAKEN, 0) + taken
        outputs = iter(self.fallback.translate(unmatched))
        return [match[1] if match else next(outputs) for match in matches]

    @functools.cached_property
    def _memory(self) -> TranslationMemory:
        return TranslationMemory(self.pairs)

    def training_text(self) -> list[str]:
        return ["Every in-domain pair, word for word.", *self.fallback.training_text()]

    def holds_memory(self) -> bool:
        return True

    def save(self, folder: Path) -> None:
        save_value([self.pairs, self.threshold, self.fallback], folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*load_value(folder))


def fit_threshold(pairs: Parallel, fallback: System, judge: Judge) -> MemorySystem:
    memory, sources = TranslationMemory(pairs), list(judge.dev.source)
    matches = [memory.best(source, min(THRESHOLDS)) for source in sources]
    translated = fallback.translate(sources)

    def outputs_at(threshold: float) -> list[str]:
        return [
            match[1] if match and match[0] >= threshold - _ROUNDING else output
            for match, output in zip(matches, translated, strict=True)
        ]

    return MemorySystem(pairs, best_on_dev("threshold", THRESHOLDS, outputs_at, judge), fallback)


@register
class FuzzyMatch(Method):
    """Give the target of the best match among the in-domain pairs, or else translate."""

    name = "fuzzy-match"
    citation = "Koehn and Senellart 2010"
    reads = {Resource.OUT_PARALLEL, Resource.IN_PARALLEL, Resource.IN_DEV}
    optional = {Resource.OUT_PARALLEL}
    departures = "It is their memory baseline with a fallback: no match is repaired."
    start = "base"
    gives = "text"
    Options = FuzzyMatchOptions
    options: FuzzyMatchOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        pairs, fallback = task.in_parallel, workspace.system("unadapted")
        if self.options.threshold is not None:
            return fitting_step(
                workspace, self, 1, MemorySystem, pairs, self.options.threshold, fallback
            )
        inputs = (pairs, fallback, workspace.judge)
        return fitting_step(workspace, self, len(THRESHOLDS), fit_threshold, *inputs)
