"""What work costs its user."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    seconds: float = 0.0
    """By the wall clock."""
    cpu_seconds: float = 0.0
    """Of our own process. Steps that run side by side do not inflate it."""
    device: str = ""
    updates: int = 0
    tokens: int = 0
    gpu_seconds: float = 0.0
    """By the wall clock, of the steps that ran on a GPU."""


def total_cost(costs: Iterable[Cost]) -> Cost:
    parts = list(costs)
    devices = sorted({part.device for part in parts} - {"cpu", ""})
    return Cost(
        sum(part.seconds for part in parts),
        sum(part.cpu_seconds for part in parts),
        " and ".join(devices) or "cpu",
        sum(part.updates for part in parts),
        sum(part.tokens for part in parts),
        sum(part.gpu_seconds for part in parts),
    )
