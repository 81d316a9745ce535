"""The weights with which a mixture of backbones finds a dev set likeliest."""

import numpy as np
import torch
from torch import Tensor

from damt_bench.base.corpus import Parallel
from damt_bench.base.options import SearchPrecision
from damt_bench.methods.engines.neural.backbone import Backbone, Prediction
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.forcing import (
    label_probabilities,
    log_probabilities,
    read_predictions,
)
from damt_bench.methods.engines.neural.decoding.mixed_scorer import (
    NEGLIGIBLE,
    Mixing,
    log_linear_weights,
    sketch,
)
from damt_bench.methods.engines.ngram.mixture import likeliest_weights


def fit_mixture(
    backbones: list[Backbone],
    route: Route,
    dev: Parallel,
    precision: SearchPrecision,
    mixing: Mixing,
) -> list[float]:
    """Return the weights with which a mixture of the backbones finds the dev pairs likeliest."""
    forced = (backbones, route, dev, precision)
    if mixing == "log-linear":
        return log_linear_weights(read_predictions(*forced, _sketch))
    batches = read_predictions(*forced, lambda found: [*map(label_probabilities, found)])
    weights = likeliest_weights(np.concatenate(list(batches), axis=1))
    weights[weights < NEGLIGIBLE] = 0
    return [*map(float, weights / weights.sum())]


def _sketch(predictions: list[Prediction]) -> tuple[Tensor, Tensor, Tensor]:
    return sketch(torch.stack([*map(log_probabilities, predictions)], 2), predictions[0].labels)
