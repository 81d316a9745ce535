"""How often each word was linked to each other word, and to none."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.alignment.word_alignment import WordAlignment
from damt_bench.methods.engines.phrase.array_folder import load_arrays, save_arrays
from damt_bench.methods.engines.phrase.keys import NO_WORD, Keys, find, gather, pair_keys
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText


@dataclass(frozen=True, eq=False)
class Counts:
    keys: Keys
    """The distinct keys, in ascending order."""
    counts: NDArray[np.float64]

    @classmethod
    def of(cls, keys: Keys) -> "Counts":
        distinct, counts = np.unique(keys, return_counts=True)
        return cls(distinct, counts.astype(np.float64))

    def __getitem__(self, keys: Keys) -> NDArray[np.float64]:
        return gather(self.counts, find(self.keys, keys))


@dataclass(frozen=True, eq=False)
class LinkCounts:
    pairs: Counts
    sources: Counts
    targets: Counts

    @classmethod
    def count(cls, alignment: WordAlignment) -> "LinkCounts":
        sizes = np.diff(alignment.offsets)
        sources, lone_sources = _link_ends(alignment.source, alignment.positions[:, 0], sizes)
        targets, lone_targets = _link_ends(alignment.target, alignment.positions[:, 1], sizes)
        sources = np.concatenate([sources, lone_sources, np.full_like(lone_targets, NO_WORD)])
        targets = np.concatenate([targets, np.full_like(lone_sources, NO_WORD), lone_targets])
        return cls(Counts.of(pair_keys(sources, targets)), Counts.of(sources), Counts.of(targets))

    def save(self, folder: Path) -> None:
        for name, counts in vars(self).items():
            save_arrays(folder / name, **vars(counts))

    @classmethod
    def load(cls, folder: Path) -> "LinkCounts":
        names = ("pairs", "sources", "targets")
        return cls(*(Counts(**load_arrays(folder / name)) for name in names))


def _link_ends(
    side: TokenisedText, positions: NDArray[np.int32], links_per_sentence: NDArray[np.int64]
) -> tuple[Keys, Keys]:
    """Return the word at this end of each link, and the words without a link."""
    tokens = np.repeat(side.offsets[:-1], links_per_sentence) + positions
    return side.keys[side.words[tokens]], side.keys[np.delete(side.words, tokens)]
