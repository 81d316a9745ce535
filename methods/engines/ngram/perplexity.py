"""How well a language model predicts text."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.errors import InputError

BATCH_LINES = 20_000


class LanguageModel(Protocol):
    def word_scores(self, lines: Iterable[str]) -> NDArray[np.float32]:
        """Return the natural log probability of each word and each line's end, in one array."""


def batches(lines: Iterable[str]) -> Iterator[list[str]]:
    remaining = iter(lines)
    while batch := list(islice(remaining, BATCH_LINES)):
        yield batch


def perplexity(model: LanguageModel, lines: Iterable[str]) -> float:
    """Return the perplexity over all words, unknown ones too, and the ends of the lines."""
    total, words = 0.0, 0
    for scores in map(model.word_scores, batches(lines)):
        total += float(scores.sum(dtype=np.float64))
        words += len(scores)
    if not words:
        raise InputError("Perplexity needs at least one line of text, and there is none.")
    return math.exp(-total / words)


def cross_entropies(model: LanguageModel, lines: list[str]) -> NDArray[np.float64]:
    """Return each line's cross-entropy in nats per word, its end counting as a word."""
    lengths = np.fromiter((len(line.split()) + 1 for line in lines), np.int64)
    line_of_word = np.repeat(np.arange(len(lines)), lengths)
    return -np.bincount(line_of_word, model.word_scores(lines), len(lines)) / lengths
