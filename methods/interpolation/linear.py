"""Linear interpolation."""

from damt_bench.methods.core.registry import register
from damt_bench.methods.interpolation.mixtures import MixtureMethod


@register
class InterpLinear(MixtureMethod):
    """Mix the next-word probabilities of an in-domain and an out-of-domain model."""

    name = "interp-linear"
    citation = "Sennrich 2012"
    departures = (
        "An analogue of Linear2 and, with `parts`, of Linear14. It mixes probabilities, as a "
        "network has no counts, with one weight for each model, by lowest dev perplexity."
    )
    mixing = "linear"
