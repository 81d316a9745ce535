"""The characters to insert, delete or replace, as a percentage of the references' characters."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from damt_bench.metrics.metric import EvaluationSet, Metric, Numbers, ratio
from damt_bench.metrics.metric_registry import register_metric


@register_metric
class Edits(Metric):
    """As in TER, the closest reference gives the edits, and the mean of all gives the length."""

    name, title = "edits", "edits"
    higher_is_better, bounds = False, (0, np.inf)
    light = True

    def statistics(self, systems: Sequence[Sequence[str]], test: EvaluationSet) -> Numbers:
        counts = np.zeros((len(systems), len(test), 2))
        for line, choices in enumerate(test.choices()):
            references = [choice.strip() for choice in choices]
            counts[:, line, 1] = sum(map(len, references)) / len(references)
            counts[:, line, 0] = [
                min(Levenshtein.distance(outputs[line].strip(), other) for other in references)
                for outputs in systems
            ]
        return counts

    def of_totals(self, totals: Numbers) -> Numbers:
        edits, length = totals[..., 0], totals[..., 1]
        return 100 * np.where(length > 0, ratio(edits, length), edits > 0)

    def signature(self, test: EvaluationSet) -> str:
        return f"nrefs:{len(test.references)}|unit:character|version:1"
