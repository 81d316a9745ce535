"""BLEU (Papineni et al. 2002)."""

import functools

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from damt_bench.base.errors import unknown_name
from damt_bench.metrics.metric import EvaluationSet, Numbers, ratio
from damt_bench.metrics.metric_registry import register_metric
from damt_bench.metrics.sacre_metric import SacreMetric

# sacreBLEU's other tokenisers download a model or need further packages.
TOKENIZERS = ("13a", "intl", "zh", "char", "none")


@register_metric
class Bleu(SacreMetric):
    name, title = "bleu", "BLEU"

    def scorer(self, test: EvaluationSet) -> BLEU:
        return _scorer(test.tokenize)

    def score(self, statistics: Numbers) -> float:
        """Return sacreBLEU's own score, to the last digit."""
        totals = statistics.sum(axis=0).tolist()
        return float(_scorer("13a")._compute_score_from_stats(totals).score)

    def of_sentences(self, statistics: Numbers) -> Numbers:
        """Score as `sentence_bleu` does, so that a right sentence of three words gets 100."""
        score = BLEU(effective_order=True)._compute_score_from_stats
        return np.array([score(sentence).score for sentence in statistics.tolist()])

    def of_totals(self, totals: Numbers) -> Numbers:
        length, wanted_length, *counts = np.moveaxis(totals, -1, 0)
        precision, smoothing = np.ones_like(length), np.ones_like(length)
        for matches, ngrams in zip(counts[:4], counts[4:], strict=True):
            smoothing = np.where(matches > 0, smoothing, smoothing / 2)
            precision *= ratio(np.where(matches > 0, matches, smoothing), ngrams)
        brevity = np.exp(np.minimum(0, 1 - ratio(wanted_length, length)))
        return np.where(counts[0] > 0, 100 * brevity * np.sqrt(np.sqrt(precision)), 0)


@functools.cache
def _scorer(tokenize: str) -> BLEU:
    if tokenize not in TOKENIZERS:
        raise unknown_name("tokeniser", tokenize, TOKENIZERS)
    return BLEU(tokenize=tokenize, force=True)
