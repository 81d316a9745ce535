"""What every system gets around it: on dev during training, on test, and in use."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, repeat

from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.datasets.text.sentence_splitting import is_blank
from damt_bench.methods.systems.system import System, checked_decode
from damt_bench.methods.systems.wrappers.span_protection import SpanProtection

DomainRuns = Sequence[tuple[str | None, int]]
"""The domain, or None, and the number of lines of each run of a text."""


def as_scored(system: System, pair: Pair, protect: bool) -> System:
    """Return the system with its spans protected, unless it is to be scored as it writes."""
    if not protect:
        return system
    return system.wrapped(
        lambda inner: SpanProtection(inner, pair) if inner.takes_wrappers else inner
    )


def labelled_segments(lines: Iterable[str], domains: DomainRuns = ()) -> list[Segment]:
    """Return the lines as segments, each with its domain's name if names are given."""
    labels = chain.from_iterable(repeat(name, count) for name, count in domains)
    return [Segment(line, next(labels, None)) for line in lines]


def scored_translations(
    system: System, segments: Sequence[Segment], pair: Pair, protect: bool
) -> list[Translation]:
    """Return the translations that a metric is given, in the normal form of their language."""
    translations = checked_decode(as_scored(system, pair, protect), segments)
    return [
        replace(translation, text=normalise(translation.text, pair.target)).flagged(
            [Flag.EMPTY] if is_blank(translation.text) and not is_blank(segment.text) else []
        )
        for segment, translation in zip(segments, translations, strict=True)
    ]
