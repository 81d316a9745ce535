"""For each method, a check of how it works, and a way to switch its own contribution off."""

from mechanisms import baselines, interpolation, monolingual, phrase_based, prompting, selection  # noqa: F401
from mechanisms.registry import MECHANISMS

__all__ = ["MECHANISMS"]
