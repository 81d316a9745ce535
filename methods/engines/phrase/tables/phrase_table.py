"""A phrase table that keeps its counts, so that tables can be combined in any way later."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.alignment.link_counts import LinkCounts
from damt_bench.methods.engines.phrase.array_folder import (
    load_arrays,
    read_header,
    save_arrays,
    write_header,
)
from damt_bench.methods.engines.phrase.keys import (
    LONGEST_PHRASE,
    NO_WORD,
    Keys,
    find,
    gather,
    pair_keys,
    phrase_keys,
)
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText

_ORIENTATION_SMOOTHING = 0.5


@dataclass(frozen=True, eq=False)
class Phrases:
    """The distinct phrases of one language in the order of their keys, as spans of `text`."""

    text: TokenisedText
    keys: Keys
    starts: NDArray[np.int32]
    lengths: NDArray[np.uint8]
    counts: NDArray[np.float32]

    def words(self, phrases: NDArray[np.int64]) -> Keys:
        """Return a row of word keys for each of these phrases."""
        positions = np.arange(LONGEST_PHRASE)
        tokens = self.text.words.take(self.starts[phrases, None] + positions, mode="clip")
        return np.where(positions < self.lengths[phrases, None], self.text.keys[tokens], NO_WORD)

    def without_corpus(self) -> "Phrases":
        """Return the same phrases laid end to end in the order of their keys, which are hashes."""
        stops = np.cumsum(self.lengths, dtype=np.int64)
        starts = stops - self.lengths
        shifts = np.repeat(self.starts - starts, self.lengths)
        words = self.text.words[shifts + np.arange(len(shifts))]
        # In the order of their first occurrence, the words would read like the corpus.
        order = np.argsort(self.text.keys)
        vocabulary = [self.text.vocabulary[word] for word in order]
        renumbered = np.argsort(order).astype(np.int32)[words]
        text = TokenisedText(vocabulary, renumbered, np.array([0, len(words)]))
        return replace(self, text=text, starts=starts.astype(np.int32))

    def without_words(self) -> "Phrases":
        """Return only what finding a phrase by its key needs."""
        return Phrases(
            TokenisedText.of([]), self.keys, self.starts[:0], self.lengths[:0], self.counts[:0]
        )

    def count(self, keys: Keys) -> NDArray[np.float64]:
        return gather(self.counts, find(self.keys, keys))

    def save(self, folder: Path) -> None:
        self.text.save(folder / "text")
        save_arrays(folder, **{name: each for name, each in vars(self).items() if name != "text"})

    @classmethod
    def load(cls, folder: Path) -> "Phrases":
        return cls(TokenisedText.load(folder / "text"), **load_arrays(folder))


@dataclass(frozen=True, eq=False)
class Pairs:
    """Some phrase pairs, spelled in word keys and so independent of any table."""

    source: Keys
    target: Keys
    links: NDArray[np.uint64]

    @classmethod
    def joined(cls, parts: Sequence["Pairs"]) -> "Pairs":
        return cls(
            np.concatenate([part.source for part in parts]),
            np.concatenate([part.target for part in parts]),
            np.concatenate([part.links for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.links)

    def __getitem__(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> "Pairs":
        return Pairs(self.source[rows], self.target[rows], self.links[rows])

    @cached_property
    def source_keys(self) -> Keys:
        return phrase_keys(self.source)

    @cached_property
    def target_keys(self) -> Keys:
        return phrase_keys(self.target)

    @property
    def keys(self) -> Keys:
        return pair_keys(self.source_keys, self.target_keys)

    def link_grids(self) -> NDArray[np.bool_]:
        """Return the links, indexed by pair, target position and source position."""
        bits = np.unpackbits(self.links.astype("<u8").view(np.uint8), bitorder="little")
        return bits.view(np.bool_).reshape(-1, LONGEST_PHRASE, LONGEST_PHRASE)


@dataclass(frozen=True, eq=False)
class PhraseTable:
    """A table of phrase pairs and their counts, from which scores are computed on demand."""

    sources: Phrases
    targets: Phrases
    codes: NDArray[np.int64]
    """Sorted codes, whose high half numbers the source phrase and whose low half the target."""
    links: NDArray[np.uint64]
    """The pair's most frequent alignment."""
    counts: NDArray[np.float32]
    lexicon: LinkCounts | None = None
    orientations: NDArray[np.int32] | None = None
    """Counts of monotone and swap, backward and then forward. The rest are discontinuous."""
    listed: NDArray[np.float32] | None = None
    """In a table read from a file, the scores as listed there."""

    def __len__(self) -> int:
        return len(self.codes)

    def rows_of(self, source_keys: Keys) -> NDArray[np.int64]:
        """Return the rows of all translations of these source phrases."""
        sources = find(self.sources.keys, source_keys)
        sources = sources[sources >= 0]
        starts = np.searchsorted(self.codes, sources << 32)
        sizes = np.searchsorted(self.codes, (sources + 1) << 32) - starts
        shifts: NDArray[np.int64] = np.repeat(starts - sizes.cumsum() + sizes, sizes)
        return shifts + np.arange(len(shifts))

    def pairs(self, rows: NDArray[np.int64]) -> Pairs:
        sources, targets = np.divmod(self.codes[rows], 1 << 32)
        return Pairs(self.sources.words(sources), self.targets.words(targets), self.links[rows])

    def find(self, pairs: Pairs) -> NDArray[np.int64]:
        """Return the row of each pair, or -1."""
        sources = find(self.sources.keys, pairs.source_keys)
        return find(self.codes, sources << 32 | find(self.targets.keys, pairs.target_keys))

    def reordering(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return the probabilities of monotone, swap and discontinuous, backward then forward."""
        if self.orientations is None:
            if self.listed is None or self.listed.shape[1] != 6:
                raise ValueError("This table has no reordering scores.")
            return self.listed[rows].astype(np.float64)
        totals = self.counts[rows].astype(np.float64).reshape(-1, 1, 1)
        counts = self.orientations[rows].reshape(-1, 2, 2)
        every = np.concatenate([counts, totals - counts.sum(2, keepdims=True)], axis=2)
        smoothed = (every + _ORIENTATION_SMOOTHING) / (totals + 3 * _ORIENTATION_SMOOTHING)
        return smoothed.reshape(-1, 6)

    def save(self, folder: Path) -> None:
        write_header(folder, lexicon=self.lexicon is not None)
        for name, part in vars(self).items():
            if isinstance(part, np.ndarray):
                save_arrays(folder, **{name: part})
            elif part is not None:
                part.save(folder / name)

    @classmethod
    def load(cls, folder: Path) -> "PhraseTable":
        lexicon = LinkCounts.load(folder / "lexicon") if read_header(folder)["lexicon"] else None
        sources, targets = Phrases.load(folder / "sources"), Phrases.load(folder / "targets")
        return cls(sources, targets, lexicon=lexicon, **load_arrays(folder))
