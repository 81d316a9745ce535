"""How much of a ranked pool to keep."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.ngram.estimation import estimate_encoded
from damt_bench.methods.engines.ngram.kenlm_model import KenlmModel
from damt_bench.methods.engines.ngram.perplexity import perplexity
from damt_bench.methods.engines.ngram.vocabulary import BEGIN, Vocabulary, learn_and_encode

Line = TypeVar("Line")
FRACTIONS = (1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)
"""These are the shares of a ranked pool among which dev perplexity chooses."""
CUT_ORDER = 4
SATURATION = 10


class Cut(NamedTuple):
    kept: int  # Lines from the top of the ranking.
    fraction: float
    curve: list[list[float]]  # [fraction, dev perplexity], for each fraction tried.


def choose_cut(
    pool: Iterable[str],
    ranking: NDArray[np.intp],
    dev: Iterable[str],
    *,
    order: int = CUT_ORDER,
    kenlm: bool = False,
) -> Cut:
    """Return the fraction of the ranking whose model has the lowest perplexity on `dev`.

    Every model has the words of the pool and of `dev` as its vocabulary. With only its own
    words, the smallest would win by calling everything unknown.
    """
    if not len(ranking):
        raise InputError("There are no lines to select from.")
    dev = list(dev)
    vocabulary, tokens = learn_and_encode(pool)
    vocabulary = Vocabulary(chain(vocabulary.words, Vocabulary.of(dev).words))
    lengths = np.diff(_line_bounds(tokens))
    curve = []
    for fraction in FRACTIONS:
        chosen = np.zeros(len(lengths), np.bool_)
        chosen[ranking[: math.ceil(fraction * len(ranking))]] = True
        model = estimate_encoded(tokens[np.repeat(chosen, lengths)], order, vocabulary)
        curve.append([fraction, perplexity(KenlmModel.of(model) if kenlm else model, dev)])
        del model  # Or two would be in memory at once.
    best, _ = min(curve, key=lambda point: point[1])
    return Cut(math.ceil(best * len(ranking)), best, curve)


def saturate(
    pool: Sequence[Iterable[str]], ranking: NDArray[np.intp], times: int = SATURATION
) -> NDArray[np.intp]:
    """Return the lines of the ranking that vocabulary saturation keeps (Lewis and Eetemadi 2013).

    `pool` has a text for each language. A line is dropped if each of its words, in every
    language, has occurred that many `times` in the lines before it.
    """
    kept = np.zeros(len(ranking), np.bool_)
    for side in pool:
        vocabulary, tokens = learn_and_encode(side)
        bounds, seen = _line_bounds(tokens), np.zeros(len(vocabulary), np.int64)
        for rank, line in enumerate(ranking):
            words = tokens[bounds[line] + 1 : bounds[line + 1] - 1]
            # A line skipped here adds only to words that are saturated already, so the
            # languages can be walked one after the other.
            if seen[words].min(initial=times) < times:
                kept[rank] = True
                np.add.at(seen, words, 1)
    return ranking[kept]


def take(lines: Iterable[Line], numbers: NDArray[np.intp]) -> Iterator[Line]:
    """Return the lines, or pairs, with these numbers, in the order of the pool."""
    wanted = set(numbers.tolist())
    return (line for number, line in enumerate(lines) if number in wanted)


def _line_bounds(tokens: NDArray[np.int32]) -> NDArray[np.intp]:
    return np.append(np.flatnonzero(tokens == BEGIN), len(tokens))
