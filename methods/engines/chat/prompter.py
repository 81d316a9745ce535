"""Choosing the examples and the terms that go with each sentence."""

import functools
import random
from dataclasses import dataclass

from damt_bench.base.corpus import Parallel
from damt_bench.base.deferred import Deferred, ready
from damt_bench.datasets.text.glossary import Glossary
from damt_bench.methods.engines.chat.prompts import Entry, Prompt
from damt_bench.methods.engines.retrieval.bm25 import Bm25


@dataclass(frozen=True)
class Prompter:
    """The maker of each sentence's prompt."""

    source: str
    target: str
    pairs: Parallel | Deferred[Parallel] | None = None
    examples: int = 0
    """How many of the pairs a prompt shows."""
    draw: int | None = None
    """The number of a random draw of them. Without one, the nearest by BM25 are shown."""
    glossary: Parallel | Deferred[Parallel] | None = None

    def prompt(self, sentence: str, context: tuple[str, ...] = ()) -> Prompt:
        terms = {entry.term: entry.translations[0] for entry in self._glossary.find(sentence)}
        examples = tuple(self._pairs[number] for number in self._chosen(sentence))
        return Prompt(self.source, self.target, sentence, examples, tuple(terms.items()), context)

    def _chosen(self, sentence: str) -> list[int]:
        if not (count := min(self.examples, len(self._pairs))):
            return []
        if self.draw is None:
            return self._index.nearest(sentence, count)[::-1]  # The nearest stands next to it.
        return random.Random(f"{self.draw} {sentence}").sample(range(len(self._pairs)), count)

    @functools.cached_property
    def _pairs(self) -> list[Entry]:
        return [] if self.pairs is None else list(ready(self.pairs))

    @functools.cached_property
    def _index(self) -> Bm25:
        return Bm25([source for source, _ in self._pairs])

    @functools.cached_property
    def _glossary(self) -> Glossary:
        return Glossary(() if self.glossary is None else ready(self.glossary))
