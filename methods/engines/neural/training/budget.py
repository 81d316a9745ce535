"""How long a training lasts when its budget is given in passes over the data."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from damt_bench.methods.engines.neural.batches import Domain
from damt_bench.methods.engines.neural.neural_settings import TrainingSettings

_LEAST_CHECKS = 4


class Ration(NamedTuple):
    """What one objective reads."""

    tokens: int
    turns: int
    domain: Domain


def updates_by_epochs(settings: TrainingSettings, rations: Sequence[Ration]) -> int | None:
    """The updates in which each in-domain objective passes `epochs` times over its data.

    Out-of-domain data sets the pace only where there is no other.
    """
    sized = [ration for ration in rations if ration.tokens]
    if settings.epochs is None or not sized:
        return None
    pacing = [ration for ration in sized if ration.domain == "in"] or sized
    cycles = max(ration.tokens / ration.turns for ration in pacing) / settings.batch_tokens
    return math.ceil(settings.epochs * cycles) * sum(ration.turns for ration in rations)


def shortened_to(updates: int | None, settings: TrainingSettings) -> TrainingSettings:
    if updates is None or updates >= settings.updates:
        return settings
    every = min(settings.evaluate_every, math.ceil(updates / _LEAST_CHECKS))
    return settings.model_copy(update={"updates": updates, "evaluate_every": every})
