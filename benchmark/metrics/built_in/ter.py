"""Translation edit rate (Snover et al. 2006)."""

from typing import Any

import numpy as np
from sacrebleu.metrics.ter import TER

from damt_bench.datasets.text.writing import UNSPACED, UNSPACED_LETTER, Writing
from damt_bench.metrics.metric import EvaluationSet, Numbers, ratio
from damt_bench.metrics.metric_registry import register_metric
from damt_bench.metrics.sacre_metric import SacreMetric


@register_metric
class Ter(SacreMetric):
    name, title = "ter", "TER"
    higher_is_better, bounds = False, (0, np.inf)

    def scorer(self, test: EvaluationSet) -> TER:
        return _CompiledTER(test.writing)

    def signature(self, test: EvaluationSet) -> str:
        return super().signature(test) + "|split:letters" * (test.writing == UNSPACED)

    def of_totals(self, totals: Numbers) -> Numbers:
        edits, length = totals[..., 0], totals[..., 1]
        return 100 * np.where(length > 0, ratio(edits, length), edits > 0)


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
        from damt_bench.metrics.edit_count import count_edits

        words, references = hypothesis.split(), ref_kwargs["ref_words"]
        edits = min(count_edits(words, reference) for reference in references)
        return [edits, sum(map(len, references)) / len(references)]
