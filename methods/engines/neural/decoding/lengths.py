"""How short or long an output may be, judged by real pairs in the model's own subwords."""

from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from damt_bench.base.corpus import Parallel
from damt_bench.base.options import Precision
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.sentences import Integers

if TYPE_CHECKING:
    from damt_bench.methods.engines.neural.backbone import Backbone

LOOP = 16
"""An output loops when its last so many tokens repeat those up to so many places earlier."""
_LEAST_RATIO = 2.0
_UNMEASURED_RATIO = 3.0
_LEAST_PAIRS, _MOST_PAIRS = 50, 5000
# The very highest ratios are of misaligned pairs, so a margin stands in for them.
_QUANTILE, _MARGIN = 0.95, 1.75
_LEAST_SLACK = 4
_SHORT_QUANTILE, _SHORT_SHARE = 0.02, 0.8


def output_limits(source_lengths: Integers, decoding: DecodingSettings) -> Integers:
    ratio = decoding.length_ratio or _UNMEASURED_RATIO
    return (source_lengths * ratio + decoding.length_slack).astype(np.int64)


def least_lengths(source_lengths: Integers, decoding: DecodingSettings) -> Integers:
    if not decoding.least_ratio:
        return np.zeros_like(source_lengths)
    ratio = 0.0 if decoding.least_ratio == "auto" else decoding.least_ratio
    return (source_lengths * ratio - _LEAST_SLACK).astype(np.int64).clip(min=1)


def with_measured_ratio(
    decoding: DecodingSettings, backbone: "Backbone", route: Route, pairs: Parallel | None
) -> DecodingSettings:
    """Fill in a `length_ratio` and a `least_ratio` that nearly all true translations stay within.

    A ratio that is set already is kept. The pairs may be in either direction.
    """
    measured = {"length_ratio": decoding.length_ratio or _UNMEASURED_RATIO}
    if pairs and {pairs.source.language, pairs.target.language} == {route.source, route.target}:
        sides = (pairs.source, pairs.target)[:: 1 if pairs.source.language == route.source else -1]
        sources, targets = (
            tokeniser.encode(list(islice(side, _MOST_PAIRS))).lengths
            for tokeniser, side in zip(backbone.tokenisers(route), sides, strict=True)
        )
        sources, are_many = sources.clip(min=1), len(pairs) >= _LEAST_PAIRS
        if not decoding.length_ratio:
            needed = float(np.quantile((targets + 1 - decoding.length_slack) / sources, _QUANTILE))
            lowest = _LEAST_RATIO if are_many else _UNMEASURED_RATIO
            measured["length_ratio"] = max(lowest, round(_MARGIN * needed, 2))
        if decoding.least_ratio == "auto" and are_many:
            allowed = float(np.quantile((targets + _LEAST_SLACK) / sources, _SHORT_QUANTILE))
            # Short pairs would allow any ratio, so the usual one bounds it too.
            usual = float(targets.sum() / sources.sum())
            measured["least_ratio"] = round(min(allowed, _SHORT_SHARE * usual), 2)
    return decoding.model_copy(update=measured)


def for_back_translation(
    temperature: float, batch_tokens: int, precision: Precision
) -> DecodingSettings:
    return DecodingSettings(
        temperature=temperature,
        least_ratio=0.0,
        batch_tokens=batch_tokens,
        precision=precision,
    )
