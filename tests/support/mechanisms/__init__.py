"""For each method, a check of how it works, and a way to switch its own contribution off."""

from mechanisms import (  # noqa: F401
    baselines,
    domains,
    interpolation,
    monolingual,
    phrase_based,
    prompting,
    selection,
)
from mechanisms.registry import MECHANISMS

__all__ = ["MECHANISMS"]
