"""Cut dev and test sets and the two training halves, keeping groups whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from damt_bench.datasets.preparation.cleaning import Hashes, Mask

SEED = 1
MAX_HELD_OUT = 3_000


class Part(IntEnum):
    UNUSED = 0
    A = 1
    B = 2
    DEV = 3
    TEST = 4


@dataclass(frozen=True)
class SplitCandidates:
    """The pairs of a domain, one row each."""

    folded: Hashes
    """The hashes of the folded text, with a column for each side."""
    groups: Hashes
    """The hash of each pair's group, or 0 if it has none."""
    usable: Mask
    may_hold_out: Mask


@dataclass(frozen=True)
class SplitCut:
    parts: NDArray[np.uint8]
    by_group: bool


def held_out_size(part: Part, pairs: int) -> int:
    """Return a tenth for test and a twentieth for dev, up to what a comparison needs."""
    if pairs >= 100_000:
        return 2_000
    return min(1_000, pairs // 10) if part is Part.TEST else min(500, pairs // 20)


def cut(candidates: SplitCandidates, wanted: Sequence[Part]) -> SplitCut:
    """Hold out the wanted parts, then halve the rest."""
    # Without a group, the translations of one sentence at least stay together.
    sentences = candidates.folded[:, 0]
    groups = np.where(candidates.groups != 0, candidates.groups, sentences)
    sizes = {part: held_out_size(part, int(candidates.usable.sum())) for part in wanted}
    parts, training = _hold_out(candidates, groups, sizes)
    by_group = bool(candidates.groups.any())
    too_small = any((parts == part).sum() < size / 10 for part, size in sizes.items())
    wasted = (candidates.usable & ~training & (parts == Part.UNUSED)).sum() > training.sum()
    if by_group and (too_small or wasted):
        by_group, groups = False, sentences
        parts, training = _hold_out(candidates, groups, sizes)
    in_a = first_half(groups[training], sentences[training])
    parts[training] = np.where(in_a, Part.A, Part.B)
    return SplitCut(parts, by_group)


def first_half(groups: Hashes, sentences: Hashes) -> Mask:
    """Mark half of the pairs, by whole groups or, where those are too unequal, by sentences."""
    in_a = _halve(np.where(groups != 0, groups, sentences))
    return _halve(sentences) if len(in_a) and not 0.2 <= in_a.mean() <= 0.8 else in_a


def _hold_out(
    candidates: SplitCandidates, groups: Hashes, sizes: dict[Part, int]
) -> tuple[NDArray[np.uint8], Mask]:
    """Return the held-out parts, and the pairs that remain for training."""
    parts = np.zeros(len(groups), np.uint8)
    training = candidates.usable.copy()
    seen: set[int] = set()
    for done, (part, size) in enumerate(sizes.items()):
        eligible = np.flatnonzero(training & candidates.may_hold_out)
        chosen = _choose_groups(groups[eligible], size, spare=len(sizes) - done)
        training &= ~np.isin(groups, chosen)
        rows = eligible[np.isin(groups[eligible], chosen)]
        taken = 0
        for row in rows[np.argsort(_shuffled(candidates.folded[rows, 1]), kind="stable")]:
            sides = candidates.folded[row].tolist()
            if seen.isdisjoint(sides):
                seen.update(sides)
                parts[row] = part
                taken += 1
                if taken == MAX_HELD_OUT:
                    break
    return parts, training


def _choose_groups(groups: Hashes, size: int, spare: int) -> Hashes:
    """Choose groups with about `size` pairs in all, leaving at least `spare` groups."""
    names, counts = np.unique(groups, return_counts=True)
    # Groups that would dominate the set come last, the smallest of them first.
    order = np.lexsort((_shuffled(names), np.where(counts > size / 4, counts, 0)))
    order = order[: max(0, len(order) - spare)]
    before = np.cumsum(counts[order]) - counts[order]
    # A last group is left if it would overshoot by more than the set falls short.
    fits = (before + counts[order] / 2 <= size) | (before < size / 2)
    chosen: Hashes = names[order[fits]]
    return chosen


def _halve(groups: Hashes) -> Mask:
    """Deal the groups, largest first, each to the half that has fewer pairs."""
    names, rows, counts = np.unique(groups, return_inverse=True, return_counts=True)
    order = np.lexsort((_shuffled(names), -counts))
    lead, dealt = 0, []
    for count in counts[order].tolist():
        dealt.append(lead <= 0)
        lead += count if lead <= 0 else -count
    in_a = np.zeros(len(names), bool)
    in_a[order] = dealt
    return in_a[rows]


def _shuffled(hashes: Hashes) -> Hashes:
    """Return seeded sort keys that no version of NumPy's generators can change."""
    return (hashes ^ np.uint64(SEED)) * np.uint64(0xBF58476D1CE4E5B9)
