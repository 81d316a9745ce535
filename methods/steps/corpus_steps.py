"""Steps that join corpora, or take them apart."""

from itertools import chain

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text


def concatenate(first: Parallel, second: Parallel) -> Parallel:
    """Return the pairs of the first corpus, followed by those of the second."""
    folder = step_context().folder
    sides = ((first.source, second.source), (first.target, second.target))
    source, target = (Text.write(chain(*side), side[0].language, folder) for side in sides)
    return Parallel(source, target)


def side_of(pairs: Parallel, side: str) -> Text:
    return pairs.source if side == "source" else pairs.target
