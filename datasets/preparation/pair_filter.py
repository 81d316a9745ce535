"""Which back-translations are fit to train on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, islice

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.text.loops import has_loop

_MOST_LOPSIDED = 1.5  # Edunov et al. 2018.
_SLACK = 10  # Characters, as the ratio of two short lines says little.
_MOST_MEASURED = 5000


def length_ratio(pairs: Iterable[tuple[str, str]]) -> float:
    """Return the source characters for each target character, in pairs with no empty side."""
    filled = [pair for pair in islice(pairs, _MOST_MEASURED) if all(pair)]
    return sum(len(s) for s, _ in filled) / sum(len(t) for _, t in filled) if filled else 1.0


@dataclass(frozen=True)
class PairFilter:
    ratio: float = 1.0
    """The `length_ratio` of sound pairs."""
    strict: bool = True
    """If it is not strict, the filter drops only what cannot be trained on."""

    @classmethod
    def measured(
        cls, real: Parallel | None, made: Iterable[tuple[str, str]], target: str, strict: bool
    ) -> "PairFilter":
        """Return a filter whose ratio is that of the real pairs or, without any, of those made."""
        if real and real.target.language != target:
            real = real.reversed()
        return cls(length_ratio(real or made), strict)

    def fault(self, source: str, target: str) -> str | None:
        if not source.strip():
            return "empty or unfinished"
        if not self.strict:
            return None
        if source.casefold().split() == target.casefold().split():
            return "copied"
        if has_loop(source) and not has_loop(target):
            return "looping"
        lengths = len(source) + _SLACK, self.ratio * len(target) + _SLACK
        return "lopsided" if max(lengths) > _MOST_LOPSIDED * min(lengths) else None


def counts_of(faults: Iterable[str | None], what: str) -> Counter[str]:
    """Return notes on how many pairs there were, and how many had each fault."""
    found = Counter(faults)
    left_out = {f"{what} and left out as {fault}": n for fault, n in found.items() if fault}
    return Counter({what: found.total(), **left_out})


def sound_pairs(sources: Text, targets: Text, real: Parallel | None, strict: bool) -> Parallel:
    """Return the back-translations that have no fault. The step's notes count the others."""
    context, made = step_context(), Parallel(sources, targets)
    pair_filter = PairFilter.measured(real, made, targets.language, strict)
    faults = [pair_filter.fault(source, target) for source, target in made]
    context.notes.update(counts_of(faults, "back-translated"))
    kept = [fault is None for fault in faults]
    if 2 * (left_out := kept.count(False)) > len(kept):
        context.warn(
            f"{left_out:,} of {len(kept):,} back-translations were left out as empty, unfinished, "
            "copied, looping or lopsided. What made them has learnt too little."
        )
    return Parallel(
        Text.write(compress(sources, kept), sources.language, context.folder),
        Text.write(compress(targets, kept), targets.language, context.folder),
    )
