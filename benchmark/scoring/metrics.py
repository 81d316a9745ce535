"""The four metrics: statistics for each sentence, and a score from their sum."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF
from sacrebleu.metrics.ter import TER

from damt_bench.datasets.errors import unknown_name
from damt_bench.datasets.writing import (
    CHINESE,
    JAPANESE,
    SPACED,
    UNSPACED,
    UNSPACED_LETTER,
    Writing,
    writing_in,
    writing_of,
)

Numbers = NDArray[np.float64]
References = Sequence[Sequence[str | None]]
"""None where a sentence lacks that reference."""

METRICS = ("bleu", "chrf2", "chrf1", "ter")
# sacreBLEU's other tokenisers download a model or need further packages.
TOKENIZERS = ("13a", "intl", "zh", "char", "none")
VARYING = -1
"""sacreBLEU's number of references, where sentences differ in it."""


class _CompiledTER(TER):
    def __init__(self, writing: Writing) -> None:
        # Asian support does nothing without `normalized`.
        super().__init__(normalized=not writing.spaced, asian_support=not writing.spaced)
        # It knows Chinese and Japanese alone, and would take a Thai clause for one word.
        self._split_letters = writing == UNSPACED

    def _preprocess_segment(self, sent: str) -> str:
        if self._split_letters:
            sent = UNSPACED_LETTER.sub(r" \g<0> ", sent)
        return super()._preprocess_segment(sent)

    def _compute_segment_statistics(
        self, hypothesis: str, ref_kwargs: dict[str, Any]
    ) -> list[float]:
        # Imported here, so that stored statistics need no numba.
        from damt_bench.scoring.ter import count_edits

        words, references = hypothesis.split(), ref_kwargs["ref_words"]
        edits = min(count_edits(words, reference) for reference in references)
        return [edits, sum(map(len, references)) / len(references)]


def tokenizer_for(language: str) -> str:
    """BLEU's tokeniser for a target language."""
    return writing_of(language).tokenize


def writing_behind(tokenize: str, references: References = ()) -> Writing:
    """The writing for which `tokenizer_for` chose a tokeniser. The references settle `char`."""
    if tokenize != JAPANESE.tokenize:
        return CHINESE if tokenize == CHINESE.tokenize else SPACED
    lines = (line for reference in references for line in reference if line)
    return UNSPACED if writing_in(lines) == UNSPACED else JAPANESE


def direction(metric: str) -> int:
    """1 where a higher score is better, -1 where a lower one is."""
    return -1 if metric == "ter" else 1


@cache
def _scorer(metric: str, tokenize: str = "13a", writing: Writing = SPACED) -> Metric:
    if tokenize not in TOKENIZERS:
        raise unknown_name("tokeniser", tokenize, TOKENIZERS)
    if metric == "bleu":
        return BLEU(tokenize=tokenize, force=True)
    return _CompiledTER(writing) if metric == "ter" else CHRF(beta=1 if metric == "chrf1" else 2)


def signature(
    metric: str, references: int = 1, tokenize: str = "13a", writing: Writing | None = None
) -> str:
    scorer = _scorer(metric, tokenize, writing or writing_behind(tokenize))
    text = scorer._SIGNATURE_TYPE({**vars(scorer), "num_refs": references}).format()
    return f"{text}|split:letters" if metric == "ter" and writing == UNSPACED else text


def measure(
    outputs: Sequence[Sequence[str]],
    references: References,
    metrics: Sequence[str] = METRICS,
    tokenize: str = "13a",
    writing: Writing = SPACED,
) -> dict[str, Numbers]:
    """For each metric, an array of outputs by sentences by statistics."""
    measured: dict[str, Numbers] = {}
    for metric in metrics:
        # Beta affects chrF's statistics only through the choice among references.
        if metric == "chrf1" and "chrf2" in measured and len(references) == 1:
            measured[metric] = measured["chrf2"]
            continue
        scorer = _scorer(metric, tokenize, writing)
        sentences = []
        prepared = scorer._cache_references(references)  # type: ignore[arg-type]
        for wanted, *lines in zip(prepared, *outputs, strict=True):
            distinct = {
                line: scorer._compute_segment_statistics(scorer._preprocess_segment(line), wanted)
                for line in set(lines)
            }
            sentences.append([distinct[line] for line in lines])
        measured[metric] = np.array(sentences, np.float64).swapaxes(0, 1)
    return measured


def corpus_score(metric: str, statistics: Numbers) -> float:
    """sacreBLEU's score for an array of sentences by statistics."""
    totals = statistics.sum(axis=0).tolist()
    return float(_scorer(metric)._compute_score_from_stats(totals).score)


def scores_of_totals(metric: str, totals: Numbers) -> Numbers:
    """The same score for many resamples at once. The last axis holds summed statistics."""
    if metric == "bleu":
        return _bleu(totals)
    if metric == "ter":
        edits, length = totals[..., 0], totals[..., 1]
        return 100 * np.where(length > 0, _ratio(edits, length), edits > 0)
    return _chrf(totals, beta=1 if metric == "chrf1" else 2)


def _ratio(above: Numbers, below: Numbers) -> Numbers:
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below > 0))


def _bleu(totals: Numbers) -> Numbers:
    length, wanted_length, *counts = np.moveaxis(totals, -1, 0)
    precision, smoothing = np.ones_like(length), np.ones_like(length)
    for matches, ngrams in zip(counts[:4], counts[4:], strict=True):
        smoothing = np.where(matches > 0, smoothing, smoothing / 2)
        precision *= _ratio(np.where(matches > 0, matches, smoothing), ngrams)
    brevity = np.exp(np.minimum(0, 1 - _ratio(wanted_length, length)))
    return np.where(counts[0] > 0, 100 * brevity * np.sqrt(np.sqrt(precision)), 0)


def _chrf(totals: Numbers, beta: int) -> Numbers:
    output, reference, matches = totals[..., 0::3], totals[..., 1::3], totals[..., 2::3]
    orders = ((output > 0) & (reference > 0)).sum(axis=-1)
    precision = _ratio(_ratio(matches, output).sum(axis=-1), orders)
    recall = _ratio(_ratio(matches, reference).sum(axis=-1), orders)
    return 100 * _ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall)
