"""A metric whose sentence statistics are sacreBLEU's."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics import base

from damt_bench.metrics.metric import EvaluationSet, Metric, Numbers

_VARYING = -1  # sacreBLEU's number of references, where sentences differ in it.


class SacreMetric(Metric, ABC):
    automatic = light = True
    bounds = (0.0, 100.0)

    @abstractmethod
    def scorer(self, test: EvaluationSet) -> base.Metric: ...

    def statistics(self, systems: Sequence[Sequence[str]], test: EvaluationSet) -> Numbers:
        scorer, sentences = self.scorer(test), []
        prepared = scorer._cache_references(test.references)  # type: ignore[arg-type]
        for wanted, *lines in zip(prepared, *systems, strict=True):
            distinct = {
                line: scorer._compute_segment_statistics(scorer._preprocess_segment(line), wanted)
                for line in set(lines)
            }
            sentences.append([distinct[line] for line in lines])
        return np.array(sentences, np.float64).swapaxes(0, 1)

    def signature(self, test: EvaluationSet) -> str:
        scorer, counts = self.scorer(test), set(map(len, test.choices())) or {1}
        count = counts.pop() if len(counts) == 1 else _VARYING
        return scorer._SIGNATURE_TYPE({**vars(scorer), "num_refs": count}).format()
