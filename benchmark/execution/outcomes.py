"""How an attempt at a step ends."""

from dataclasses import dataclass

from damt_bench.base.deferred import Failed


@dataclass(frozen=True)
class Built:
    """The step is in the store."""


@dataclass(frozen=True)
class Busy:
    """Another process is building the step."""


@dataclass(frozen=True)
class Interrupted:
    """The step lost its machine, through no fault of its own."""

    reason: str


Outcome = Built | Failed | Busy | Interrupted
