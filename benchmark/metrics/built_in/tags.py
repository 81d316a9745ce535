"""Of the sentences with tags or placeholders, the share that give them all back."""

from collections.abc import Sequence

import numpy as np

from damt_bench.datasets.text.inline_codes import codes_in, gives_back
from damt_bench.metrics.metric import EvaluationSet, Metric, Numbers
from damt_bench.metrics.metric_registry import register_metric


@register_metric
class Tags(Metric):
    name, title, bounds = "tags", "tags", (0, 100)
    automatic = light = True

    def lack(self, test: EvaluationSet) -> str | None:
        if test.sources is None:
            return "the source, which --source names"
        return None if any(map(codes_in, test.sources)) else "a source with tags or placeholders"

    def statistics(self, systems: Sequence[Sequence[str]], test: EvaluationSet) -> Numbers:
        counts = np.zeros((len(systems), len(test), 2))
        for line, source in enumerate(test.sources or ()):
            if codes_in(source):
                counts[:, line] = [(100 * gives_back(source, it[line]), 1) for it in systems]
        return counts

    def signature(self, test: EvaluationSet) -> str:
        return "codes:markup+printf+braces|nested:yes|version:1"
