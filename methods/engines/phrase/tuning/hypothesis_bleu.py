"""BLEU over word numbers. Tuning scores far more hypotheses than sacreBLEU has time for."""

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.compiling import kernel
from damt_bench.methods.engines.phrase.decoding.nbest import Hypotheses

ORDER = 4
# A row of statistics, laid out as sacreBLEU's: two lengths, the matches, and the n-grams.
LENGTH, REFERENCE_LENGTH, MATCHES, NGRAMS, WIDTH = 0, 1, 2, 2 + ORDER, 2 + 2 * ORDER


def statistics(hypotheses: Hypotheses, reference: NDArray[np.int32]) -> NDArray[np.float64]:
    rows = np.zeros((len(hypotheses.lengths), WIDTH))
    rows[:, LENGTH], rows[:, REFERENCE_LENGTH] = hypotheses.lengths, len(reference)
    rows[:, NGRAMS:] = np.maximum(hypotheses.lengths[:, None] - np.arange(ORDER), 0)
    used = np.zeros((len(rows), len(reference), ORDER), np.bool_)
    _count_matches(hypotheses, reference, used, rows)
    return rows


@kernel
def _count_matches(
    hypotheses: Hypotheses,
    reference: NDArray[np.int32],
    used: NDArray[np.bool_],
    rows: NDArray[np.float64],
) -> None:
    """Count clipped matches: each n-gram of the reference is matched at most once."""
    for row in range(len(rows)):
        words = hypotheses.words[row, : hypotheses.lengths[row]]
        for start in range(len(words)):
            matched = 0  # A bit for each order.
            for place in range(len(reference)):
                for order in range(min(ORDER, len(words) - start, len(reference) - place)):
                    if words[start + order] != reference[place + order]:
                        break
                    if not (matched >> order & 1 or used[row, place, order]):
                        matched |= 1 << order
                        used[row, place, order] = True
                        rows[row, MATCHES + order] += 1


@kernel
def bleu(some: NDArray[np.float64], more: NDArray[np.float64]) -> float:
    """Return BLEU, from 0 to 1, for the sum of two rows of statistics."""
    matches, ngrams = 1.0, 1.0
    for order in range(ORDER):
        matches *= some[MATCHES + order] + more[MATCHES + order]
        ngrams *= some[NGRAMS + order] + more[NGRAMS + order]
    if matches == 0:
        return 0.0
    score = np.sqrt(np.sqrt(matches / ngrams))
    ratio = (some[REFERENCE_LENGTH] + more[REFERENCE_LENGTH]) / (some[LENGTH] + more[LENGTH])
    return float(score * np.exp(1 - ratio) if ratio > 1 else score)
