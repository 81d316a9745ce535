"""Steps that put corpora together."""

from itertools import chain

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text


def concatenate(first: Parallel, second: Parallel) -> Parallel:
    folder = step_context().folder
    sides = ((first.source, second.source), (first.target, second.target))
    source, target = (Text.write(chain(*side), side[0].language, folder) for side in sides)
    return Parallel(source, target)
