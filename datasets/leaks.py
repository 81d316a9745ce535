"""The leak audit: training text that repeats a dev or test sentence."""

import sys
from collections.abc import Sequence

import numpy as np

from damt_bench.datasets.cleaning import Hashes, Mask
from damt_bench.datasets.domain import Lines

EXACT, FOLDED = 0, 1


class Audit:
    """Finds held-out sentences, of either language, on any side of other text."""

    def __init__(self, held_out: Sequence[Lines]) -> None:
        self._sought = [np.unique(_hashes(held_out, form)) for form in (EXACT, FOLDED)]
        self.counts: dict[str, dict[str, int]] = {}

    def matches(self, lines: Lines, form: int) -> Mask:
        found = _among(lines.hashes[:, :, form], self._sought[form]).any(axis=1)
        return lines.chosen & found

    def clean(self, resource: str, pieces: Sequence[Lines]) -> list[Lines]:
        """The pieces without their leaks, which are counted under the resource's name."""
        counts = self.counts.setdefault(resource, {"exact": 0, "folded": 0})
        kept = []
        for piece in pieces:
            exact, folded = self.matches(piece, EXACT), self.matches(piece, FOLDED)
            counts["exact"] += int(exact.sum())
            counts["folded"] += int((folded & ~exact).sum())
            kept.append(piece.where(~folded))
            if 2 * len(kept[-1]) < len(piece):
                print(
                    f"Warning: only {len(kept[-1]):,} of {len(piece):,} lines of {resource} remain."
                    " The rest repeat dev or test sentences, or differ from them only in case, "
                    "digits, punctuation or spacing.",
                    file=sys.stderr,
                )
        return kept


def pairs_across(pairs: Lines, first: Sequence[Lines], second: Sequence[Lines]) -> int:
    """How many pairs have their first side in one monolingual text and their second in another."""
    across = pairs.chosen.copy()
    for side, text in enumerate((first, second)):
        across &= _among(pairs.hashes[:, side, EXACT], np.unique(_hashes(text, EXACT)))
    return int(across.sum())


def _hashes(pieces: Sequence[Lines], form: int) -> Hashes:
    chosen = [piece.hashes[piece.chosen, :, form].ravel() for piece in pieces]
    return np.concatenate([np.empty(0, np.uint64), *chosen])


def _among(hashes: Hashes, ascending: Hashes) -> Mask:
    """`np.isin` without sorting the corpus."""
    if not len(ascending):
        return np.zeros(hashes.shape, bool)
    found: Mask = ascending[np.searchsorted(ascending, hashes) % len(ascending)] == hashes
    return found
