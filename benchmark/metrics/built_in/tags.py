"""The percentage of sentences that give back their tags and placeholders, and invent none.

Only sentences whose source or output has one count. An output whose codes are those of a
reference is right too, as when a translator wrote {number} for {Nummer}.
"""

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
        counts, references = np.zeros((len(systems), len(test), 2)), test.choices()
        for line, source in enumerate(test.sources or ()):
            has_codes = bool(codes_in(source))
            for system, outputs in enumerate(systems):
                if has_codes or codes_in(outputs[line]):
                    models = (source, *references[line])
                    is_right = any(gives_back(model, outputs[line]) for model in models)
                    counts[system, line] = 100 * is_right, 1
        return counts

    def signature(self, test: EvaluationSet) -> str:
        return "codes:markup+printf+braces+icu|nested:yes|version:2"
