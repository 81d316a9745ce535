"""Tuning: decode, add the n-best lists to those of earlier rounds, optimise, and again."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.decoding.candidates import Candidates
from damt_bench.methods.engines.phrase.decoding.decoder import decode, spell
from damt_bench.methods.engines.phrase.decoding.log_linear_model import Weights
from damt_bench.methods.engines.phrase.decoding.nbest import Hypotheses
from damt_bench.methods.engines.phrase.phrase_settings import PhraseSettings
from damt_bench.methods.engines.phrase.tuning.hypothesis_bleu import WIDTH, statistics
from damt_bench.methods.engines.phrase.tuning.mira import optimise


class Round(NamedTuple):
    weights: Weights
    quality: float


def tune(
    dev: Candidates,
    references: Sequence[str],
    weights: Weights,
    settings: PhraseSettings,
    judge: Callable[[list[str]], float],
    seed: int = 1,
    threads: int = 1,
    scored_words: Callable[[str, int], list[str]] = lambda output, sentence: output.split(),
) -> list[Round]:
    """Return the start weights and each round's, with the score that `judge` gives them.

    A round can be worse than the one before it, so take the `best` and not the last.
    `scored_words` turns an output for the sentence of that number into the words that BLEU
    compares with those of its reference.
    """
    random = np.random.default_rng(seed)
    lists = [np.empty((0, WIDTH + len(weights)))] * len(references)
    rounds: list[Round] = []
    while True:
        is_last = len(rounds) == settings.rounds
        found = decode(dev, weights, settings, 1 if is_last else settings.n_best, threads)
        rounds.append(Round(weights, judge([spell(dev, each) for each in found])))
        if is_last:
            return rounds
        known = sum(map(len, lists))
        for sentence, (each, reference) in enumerate(zip(found, references, strict=True)):
            outputs = (spell(dev, each, rank) for rank in range(len(each.lengths)))
            words = [scored_words(output, sentence) for output in outputs]
            rows = np.hstack([_statistics(each, words, reference.split()), each.features.round(4)])
            lists[sentence] = _distinct(np.concatenate([lists[sentence], rows]))
        if sum(map(len, lists)) == known:
            return rounds
        weights = optimise(lists, weights, random)


def best(rounds: Sequence[Round]) -> Round:
    return max(rounds, key=lambda each: each.quality)


def _statistics(
    found: Hypotheses, outputs: list[list[str]], reference: list[str]
) -> NDArray[np.float64]:
    number = defaultdict[str, int](count().__next__).__getitem__
    lengths = np.array(list(map(len, outputs)), np.int64)
    words = np.zeros((len(outputs), lengths.max()), np.int32)
    words[np.arange(lengths.max()) < lengths[:, None]] = list(map(number, chain(*outputs)))
    numbered = np.array(list(map(number, reference)), np.int32)
    return statistics(found._replace(words=words, lengths=lengths), numbered)


def _distinct(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    whole_rows = rows.view(np.dtype((np.void, rows.strides[0])))
    return rows[np.unique(whole_rows, return_index=True)[1]]
