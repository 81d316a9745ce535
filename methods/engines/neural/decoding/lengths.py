"""How long an output may grow, judged by real pairs in the model's own subwords."""

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from damt_bench.datasets.corpus import Parallel
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.sentences import Integers

if TYPE_CHECKING:
    from damt_bench.methods.engines.neural.backbone import Backbone

_LEAST_RATIO = 2.0
_UNMEASURED_RATIO = 3.0
_LEAST_PAIRS, _MOST_PAIRS = 50, 5000
# The very highest ratios are of misaligned pairs, so a margin stands in for them.
_QUANTILE, _MARGIN = 0.95, 1.75


def output_limits(source_lengths: Integers, decoding: DecodingSettings) -> Integers:
    ratio = decoding.length_ratio or _UNMEASURED_RATIO
    return (source_lengths * ratio + decoding.length_slack).astype(np.int64)


def with_measured_ratio(
    decoding: DecodingSettings, backbone: "Backbone", route: Route, pairs: Parallel | None
) -> DecodingSettings:
    """Unless it is set, a `length_ratio` that next to no true translation reaches.

    The pairs may be in either direction.
    """
    if decoding.length_ratio:
        return decoding
    ratio = _UNMEASURED_RATIO
    if pairs and {pairs.source.language, pairs.target.language} == {route.source, route.target}:
        sides = (pairs.source, pairs.target)[:: 1 if pairs.source.language == route.source else -1]
        sources, targets = (
            tokeniser.encode(list(islice(side, _MOST_PAIRS))).lengths
            for tokeniser, side in zip(backbone.tokenisers(route), sides, strict=True)
        )
        needed = (targets + 1 - decoding.length_slack) / sources.clip(min=1)
        least = _LEAST_RATIO if len(pairs) >= _LEAST_PAIRS else _UNMEASURED_RATIO
        ratio = max(least, round(_MARGIN * float(np.quantile(needed, _QUANTILE)), 2))
    return decoding.model_copy(update={"length_ratio": ratio})
