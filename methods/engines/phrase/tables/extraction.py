"""Every phrase pair that agrees with a word alignment (Koehn, Och and Marcu 2003)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.alignment.word_alignment import WordAlignment
from damt_bench.methods.engines.phrase.compiling import in_threads, inlined, kernel, shares
from damt_bench.methods.engines.phrase.keys import LONGEST_PHRASE

MONOTONE, SWAP, DISCONTINUOUS = range(3)


class Occurrences(NamedTuple):
    """A row for each time that a phrase pair occurs. Starts count tokens through the corpus."""

    source_starts: NDArray[np.int32]
    source_lengths: NDArray[np.uint8]
    target_starts: NDArray[np.int32]
    target_lengths: NDArray[np.uint8]
    links: NDArray[np.uint64]  # Bit 8 * target position + source position.
    orientations: NDArray[np.uint8]  # 3 * that to what comes before + that to what follows.


class _Corpus(NamedTuple):
    source_offsets: NDArray[np.int64]
    target_offsets: NDArray[np.int64]
    link_offsets: NDArray[np.int64]
    links: NDArray[np.int32]


class _Pair(NamedTuple):
    """One sentence pair's links."""

    grid: NDArray[np.bool_]  # By target and source position, each plus 1, as there is a border.
    sources: NDArray[np.int64]  # For each target word, the first and last source word linked.
    targets: NDArray[np.int64]  # The same for each source word. Unaligned: (_NONE, -1).


_NONE = 1 << 30


def extract(alignment: WordAlignment, max_length: int, threads: int = 1) -> Occurrences:
    if not 1 <= max_length <= LONGEST_PHRASE:
        raise ValueError(f"Phrases may have 1 to {LONGEST_PHRASE} words, not {max_length}.")
    source, target = alignment.source, alignment.target
    corpus = _Corpus(source.offsets, target.offsets, alignment.offsets, alignment.positions)
    rows, columns = target.lengths.max(initial=0), source.lengths.max(initial=0)
    runs = shares(len(alignment), threads)

    def visit(run: tuple[int, int], found: Occurrences, row: int) -> int:
        pair = _Pair(
            np.zeros((rows + 2, columns + 2), np.bool_),
            np.zeros((rows, 2), np.int64),
            np.zeros((columns, 2), np.int64),
        )
        return _extract_run(corpus, run, max_length, pair, found, row)

    counts = in_threads(lambda run: visit(run, _allocate(0), 0), runs, threads)
    found = _allocate(sum(counts))
    in_threads(lambda n: visit(runs[n], found, sum(counts[:n])), range(threads), threads)
    return found


def _allocate(size: int) -> Occurrences:
    return Occurrences(
        np.empty(size, np.int32),
        np.empty(size, np.uint8),
        np.empty(size, np.int32),
        np.empty(size, np.uint8),
        np.empty(size, np.uint64),
        np.empty(size, np.uint8),
    )


@kernel
def _extract_run(
    corpus: _Corpus,
    run: tuple[int, int],
    max_length: int,
    pair: _Pair,
    found: Occurrences,
    row: int,
) -> int:
    """Count these sentences' phrase pairs, and record them from `row` on if there is room."""
    for sentence in range(run[0], run[1]):
        source_start, target_start = (
            corpus.source_offsets[sentence],
            corpus.target_offsets[sentence],
        )
        source_length = corpus.source_offsets[sentence + 1] - source_start
        target_length = corpus.target_offsets[sentence + 1] - target_start
        links = corpus.links[corpus.link_offsets[sentence] : corpus.link_offsets[sentence + 1]]
        _lay_out(links, source_length, target_length, pair)
        for top in range(target_length):
            low, high = _NONE, -1
            for bottom in range(top, min(top + max_length, target_length)):
                low, high = min(low, pair.sources[bottom, 0]), max(high, pair.sources[bottom, 1])
                if not (0 <= high - low < max_length and _is_closed(pair, low, high, top, bottom)):
                    continue
                # The source phrase may take in unaligned words on either side.
                for left in range(low, max(high - max_length, -1), -1):
                    if left < low and pair.targets[left, 1] >= 0:
                        break
                    for right in range(high, min(left + max_length, source_length)):
                        if right > high and pair.targets[right, 1] >= 0:
                            break
                        if len(found.links):
                            found.source_starts[row] = source_start + left
                            found.target_starts[row] = target_start + top
                            _describe(pair.grid, (left, right, top, bottom), found, row)
                        row += 1
    return row


@inlined
def _lay_out(links: NDArray[np.int32], source_length: int, target_length: int, pair: _Pair) -> None:
    for target in range(target_length + 2):
        for source in range(source_length + 2):
            pair.grid[target, source] = False
    # The two sentences begin together and end together.
    pair.grid[0, 0] = pair.grid[target_length + 1, source_length + 1] = True
    for target in range(target_length):
        pair.sources[target, 0], pair.sources[target, 1] = _NONE, -1
    for source in range(source_length):
        pair.targets[source, 0], pair.targets[source, 1] = _NONE, -1
    for link in range(len(links)):
        source, target = links[link, 0], links[link, 1]
        pair.grid[target + 1, source + 1] = True
        pair.sources[target, 0] = min(pair.sources[target, 0], source)
        pair.sources[target, 1] = max(pair.sources[target, 1], source)
        pair.targets[source, 0] = min(pair.targets[source, 0], target)
        pair.targets[source, 1] = max(pair.targets[source, 1], target)


@inlined
def _is_closed(pair: _Pair, left: int, right: int, top: int, bottom: int) -> bool:
    """Return whether no source word of the box is linked to a target word outside it."""
    for source in range(left, right + 1):
        if pair.targets[source, 0] < top or pair.targets[source, 1] > bottom:
            return False
    return True


@inlined
def _describe(
    grid: NDArray[np.bool_], box: tuple[int, int, int, int], found: Occurrences, row: int
) -> None:
    left, right, top, bottom = box
    found.source_lengths[row], found.target_lengths[row] = right - left + 1, bottom - top + 1
    links = 0
    for target in range(bottom - top + 1):
        for source in range(right - left + 1):
            if grid[top + target + 1, left + source + 1]:
                links |= 1 << (LONGEST_PHRASE * target + source)
    found.links[row] = links
    before = _orientation(grid[top, left], grid[top, right + 2])
    after = _orientation(grid[bottom + 2, right + 2], grid[bottom + 2, left])
    found.orientations[row] = 3 * before + after


@inlined
def _orientation(linked_in_order: bool, linked_crosswise: bool) -> int:
    if linked_in_order == linked_crosswise:
        return DISCONTINUOUS
    return MONOTONE if linked_in_order else SWAP
