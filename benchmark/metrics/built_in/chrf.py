"""chrF (Popović 2015), with recall counting twice as much as precision, or as much."""

from sacrebleu.metrics.chrf import CHRF

from damt_bench.metrics.metric import EvaluationSet, Numbers, ratio
from damt_bench.metrics.metric_registry import register_metric
from damt_bench.metrics.sacre_metric import SacreMetric


@register_metric
class Chrf2(SacreMetric):
    name, title = "chrf2", "chrF2"
    beta = 2

    def scorer(self, test: EvaluationSet) -> CHRF:
        return CHRF(beta=self.beta)

    def stored_as(self, test: EvaluationSet) -> str:
        """Beta affects the statistics only through the choice among references."""
        return "chrf" if len(test.references) == 1 else self.name

    def of_totals(self, totals: Numbers) -> Numbers:
        output, reference, matches = totals[..., 0::3], totals[..., 1::3], totals[..., 2::3]
        orders = ((output > 0) & (reference > 0)).sum(axis=-1)
        precision = ratio(ratio(matches, output).sum(axis=-1), orders)
        recall = ratio(ratio(matches, reference).sum(axis=-1), orders)
        weight = self.beta**2
        return 100 * ratio((1 + weight) * precision * recall, weight * precision + recall)


@register_metric
class Chrf1(Chrf2):
    name, title = "chrf1", "chrF1"
    beta, minor = 1, True
