"""How long a training lasts when its budget is given in passes over the data."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from damt_bench.methods.engines.neural.batches import Domain
from damt_bench.methods.engines.neural.neural_settings import TrainingSettings

_LEAST_CHECKS = 4


class ObjectiveSize(NamedTuple):
    """The tokens of one pass over an objective's data, and its share of the updates."""

    tokens: int
    turns: int
    domain: Domain


def updates_by_epochs(settings: TrainingSettings, sizes: Sequence[ObjectiveSize]) -> int | None:
    """Return the updates in which each in-domain objective passes `epochs` times over its data.

    Out-of-domain data sets the pace only where there is no other.
    """
    sized = [size for size in sizes if size.tokens]
    if settings.epochs is None or not sized:
        return None
    pacing = [size for size in sized if size.domain == "in"] or sized
    cycles = max(size.tokens / size.turns for size in pacing) / settings.batch_tokens
    return math.ceil(settings.epochs * cycles) * sum(size.turns for size in sizes)


def shortened_to(updates: int | None, settings: TrainingSettings) -> TrainingSettings:
    if updates is None or updates >= settings.updates:
        return settings
    every = min(settings.evaluate_every, math.ceil(updates / _LEAST_CHECKS))
    return settings.model_copy(update={"updates": updates, "evaluate_every": every})
