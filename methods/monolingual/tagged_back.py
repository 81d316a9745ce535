"""Tagged back-translation."""

from damt_bench.methods.core.registry import register
from damt_bench.methods.monolingual.back import Back


@register
class TaggedBack(Back):
    """Back-translation, with a reserved token before each synthetic source."""

    name = "tagged-back"
    citation = "Caswell, Chelba and Grangier 2019"
    departures = (
        "The synthetic sources come from greedy search. The tag marks all the in-domain text as "
        "well, and real input has none, so less of the domain may carry over than with back."
    )
    # The tag takes the place of noise. The turns are those of `back` on the transformer.
    tuned = {
        ("quick", "transformer"): {"synthetic_turns": 3},
        ("quick", "encoder"): {"synthetic_turns": 3},
    }
    tag = 0
