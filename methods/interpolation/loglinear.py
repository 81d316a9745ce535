"""Log-linear interpolation."""

from damt_bench.methods.core.registry import register
from damt_bench.methods.interpolation.mixtures import MixtureMethod


@register
class InterpLoglinear(MixtureMethod):
    """Add the weighted log probabilities of an in-domain and an out-of-domain model."""

    name = "interp-loglinear"
    citation = "Koehn and Schroeder 2007"
    departures = (
        "An analogue of log-linear tables. Those each offer their own phrases, whereas every "
        "model here scores every word. The sum is normalised, and its weights, which need not "
        "add up to 1, give the lowest dev perplexity rather than the highest BLEU."
    )
    mixing = "log-linear"
