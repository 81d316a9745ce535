"""Any number of language models and mixtures, in the form that kernels query."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.ngram.automaton import NO_CONTEXT, Automaton, score_word
from damt_bench.methods.engines.ngram.mixture import Mixture
from damt_bench.methods.engines.ngram.vocabulary import END
from damt_bench.methods.engines.phrase.compiling import inlined, kernel
from damt_bench.methods.engines.phrase.decoding.log_linear_model import LanguageModel


class Languages(NamedTuple):
    """A feature is a run of parts: one n-gram model, or those of a mixture."""

    automata: tuple[Automaton, ...]
    first_part: NDArray[np.int64]  # For each feature.
    shares: NDArray[np.float64]  # Each part's weight in its mixture.
    ids: NDArray[np.int32]  # For each word of the decoder's vocabulary, each part's id.


def bundle(features: Iterable[LanguageModel], vocabulary: list[str]) -> Languages:
    """Pack the models for the search. The word number after `vocabulary` ends a sentence."""
    mixtures = [
        each if isinstance(each, Mixture) else Mixture((each,), np.ones(1)) for each in features
    ]
    parts = [part for mixture in mixtures for part in mixture.models]
    automata = [part.automaton for part in parts]
    return Languages(
        # numba compiles for each length of tuple. This way one model and two are the same.
        tuple(automata + automata[: len(automata) % 2]),
        np.cumsum([0, *(len(mixture.models) for mixture in mixtures)]),
        np.concatenate([mixture.weights for mixture in mixtures]),
        np.column_stack(
            [np.append(part.vocabulary.ids(vocabulary), np.int32(END)) for part in parts]
        ),
    )


@inlined
def score_words(
    languages: Languages, feature: int, words: NDArray[np.int32], states: NDArray[np.int32]
) -> float:
    """Return one feature's log probability of the words, and advance `states` in place."""
    first, stop = languages.first_part[feature], languages.first_part[feature + 1]
    total = 0.0
    for place in range(len(words)):
        probability = 0.0
        for part in range(first, stop):
            word = languages.ids[words[place], part]
            score, states[part] = score_word(languages.automata[part], states[part], word)
            if stop - first == 1:
                total += score
            else:
                probability += languages.shares[part] * np.exp(score)
        if stop - first > 1:
            total += np.log(probability)
    return total


def score_alone(
    languages: Languages, phrases: NDArray[np.int32], lengths: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Return each feature's score for each phrase without a context."""
    scores = np.empty((len(phrases), len(languages.first_part) - 1))
    _score_alone(languages, phrases, lengths, np.empty(len(languages.shares), np.int32), scores)
    return scores


@kernel
def _score_alone(
    languages: Languages,
    phrases: NDArray[np.int32],
    lengths: NDArray[np.int64],
    states: NDArray[np.int32],
    scores: NDArray[np.float64],
) -> None:
    for phrase in range(len(phrases)):
        for part in range(len(states)):
            states[part] = NO_CONTEXT
        for feature in range(scores.shape[1]):
            words = phrases[phrase, : lengths[phrase]]
            scores[phrase, feature] = score_words(languages, feature, words, states)
