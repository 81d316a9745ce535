"""An n-gram model over a neural model's token ids, queried for a whole beam at once."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from damt_bench.methods.engines.ngram.automaton import NO_CONTEXT, advance, sorted_arcs
from damt_bench.methods.engines.ngram.estimation import estimate
from damt_bench.methods.engines.ngram.model import NgramModel, read_header, write_header
from damt_bench.methods.engines.ngram.vocabulary import END, Vocabulary


class Arcs(NamedTuple):
    offsets: NDArray[np.intp]
    """The index at which each state's arcs begin."""
    tokens: NDArray[np.int32]
    scores: NDArray[np.float32]
    targets: NDArray[np.int32]


class SubwordModel:
    """An n-gram model over a neural model's subwords, for use in its search.

    Tokens are the ids from 0 to `size` - 1, of which `end` closes a sentence.
    """

    def __init__(self, model: NgramModel, end: int) -> None:
        self.model, self.end = model, end
        self.size = len(model.vocabulary.words) + 1
        self._words = model.vocabulary.ids(map(str, range(self.size)))
        self._words[end] = END

    @classmethod
    def estimate(
        cls, sentences: Iterable[Sequence[int]], size: int, end: int, order: int = 5
    ) -> "SubwordModel":
        """Estimate from sentences of token ids, given without their `end`."""
        vocabulary = Vocabulary(str(token) for token in range(size) if token != end)
        lines = (" ".join(map(str, sentence)) for sentence in sentences)
        return cls(estimate(lines, order, vocabulary), end)

    def start(self, count: int) -> NDArray[np.int32]:
        """Return the states of that many sentences, before their first token."""
        return np.full(count, self.model.automaton.start, np.int32)

    def advance(self, states: NDArray[np.int32], tokens: NDArray[np.integer]) -> NDArray[np.int32]:
        """Return the states after each sentence's next token."""
        if len(states) != len(tokens):
            raise ValueError(f"{len(states)} states cannot take {len(tokens)} tokens")
        after = np.array(states, np.int32)
        advance(self.model.automaton, after, self._words[tokens], np.empty(len(after), np.float32))
        return after

    def log_probabilities(self, states: NDArray[np.int32]) -> NDArray[np.float32]:
        """Return a row for each state, with the natural log probability of every token."""
        automaton = self.model.automaton
        rows = np.empty((len(states), self.size), np.float32)
        unigrams = automaton.unigrams["score"][self._words]
        _fill(rows, states, automaton.states, unigrams, *self.arcs_by_state[:3])
        return rows

    @cached_property
    def arcs_by_state(self) -> Arcs:
        automaton = self.model.automaton
        arcs = sorted_arcs(automaton)
        token_of = np.full(len(automaton.unigrams), -1, np.int32)
        token_of[self._words] = np.arange(self.size)
        arcs = arcs[token_of[arcs["key"] & 0xFFFFFFFF] >= 0]
        offsets = np.searchsorted(arcs["key"] >> 32, np.arange(len(automaton.states) + 1))
        tokens = token_of[arcs["key"] & 0xFFFFFFFF]
        return Arcs(offsets, tokens, arcs["score"].copy(), arcs["next"].copy())

    def save(self, folder: Path) -> None:
        self.model.save(folder)
        write_header(folder / "subwords.json", end=self.end)

    @classmethod
    def load(cls, folder: Path) -> "SubwordModel":
        return cls(NgramModel.load(folder), read_header(folder / "subwords.json")["end"])


@njit(cache=True, nogil=True)
def _fill(
    rows: NDArray[np.float32],
    states: NDArray[np.int32],
    contexts: NDArray[np.void],
    unigrams: NDArray[np.float32],
    offsets: NDArray[np.intp],
    tokens: NDArray[np.int32],
    scores: NDArray[np.float32],
) -> None:
    """Start each row from the unigrams, and let ever longer contexts overwrite it."""
    for row in range(len(states)):
        state, backoff, passed = states[row], np.float32(0), []
        while state != NO_CONTEXT:
            passed.append((state, backoff))
            backoff += contexts[state]["backoff"]
            state = contexts[state]["shorter"]
        for token in range(len(unigrams)):
            rows[row, token] = backoff + unigrams[token]
        while passed:
            state, backoff = passed.pop()
            for arc in range(offsets[state], offsets[state + 1]):
                rows[row, tokens[arc]] = backoff + scores[arc]
