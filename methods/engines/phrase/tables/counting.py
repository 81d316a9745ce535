"""Training a table: count the phrase pairs that an alignment yields."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.alignment.link_counts import LinkCounts
from damt_bench.methods.engines.phrase.alignment.word_alignment import WordAlignment
from damt_bench.methods.engines.phrase.compiling import in_threads, inlined, kernel
from damt_bench.methods.engines.phrase.keys import span_keys
from damt_bench.methods.engines.phrase.tables.extraction import DISCONTINUOUS, extract
from damt_bench.methods.engines.phrase.tables.phrase_table import Phrases, PhraseTable
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText


def train_table(alignment: WordAlignment, max_length: int = 7, threads: int = 1) -> PhraseTable:
    """Return the phrase table and the reordering table, which share their rows."""
    lexicon = LinkCounts.count(alignment)
    found = extract(alignment, max_length, threads)
    links, orientations = found.links, found.orientations
    (sources, source_numbers), (targets, target_numbers) = in_threads(
        lambda side: number_phrases(*side),
        [
            (alignment.source, found.source_starts, found.source_lengths),
            (alignment.target, found.target_starts, found.target_lengths),
        ],
        threads,
    )
    # Arrays with a row for each occurrence are what fills memory, so each goes as soon as it can.
    del found
    codes = source_numbers.astype(np.int64)
    codes <<= 32
    codes |= target_numbers
    del source_numbers, target_numbers
    order = np.argsort(codes)
    links, orientations = links[order], orientations[order]
    del order
    codes.sort()
    rows = _Rows(
        codes, links, np.zeros(len(codes), np.float32), np.zeros((len(codes), 4), np.int32)
    )
    size = _merge_occurrences(rows, orientations)
    codes, links, counts, tallies = _Rows._make(column[:size] for column in rows)
    return PhraseTable(sources, targets, codes, links, counts, lexicon, tallies)


def number_phrases(
    text: TokenisedText, starts: NDArray[np.int32], lengths: NDArray[np.uint8]
) -> tuple[Phrases, NDArray[np.int32]]:
    """Return the distinct phrases among these spans, and the number of each span's phrase."""
    keys = span_keys(text.keys[text.words], starts, lengths)
    order = np.argsort(keys)
    keys.sort()
    numbers, counts = np.empty(len(keys), np.int32), np.zeros(len(keys), np.int32)
    size = _number_runs(keys, order, numbers, counts)
    keys, examples = keys[:size].copy(), order[:size]
    totals = counts[:size].astype(np.float32)
    return Phrases(text, keys, starts[examples], lengths[examples], totals), numbers


@kernel
def _number_runs(
    keys: NDArray[np.uint64],
    order: NDArray[np.int64],
    numbers: NDArray[np.int32],
    counts: NDArray[np.int32],
) -> int:
    """Number the runs of equal keys, moving each run's key and first span to the front."""
    size = 0
    for place in range(len(keys)):
        if size == 0 or keys[place] != keys[size - 1]:
            keys[size], order[size] = keys[place], order[place]
            size += 1
        numbers[order[place]] = size - 1
        counts[size - 1] += 1
    return size


class _Rows(NamedTuple):
    codes: NDArray[np.int64]
    links: NDArray[np.uint64]
    counts: NDArray[np.float32]
    orientations: NDArray[np.int32]


@kernel
def _merge_occurrences(rows: _Rows, orientations: NDArray[np.uint8]) -> int:
    """Make one row, at the front, of each run of occurrences of a pair."""
    size, start = 0, 0
    while start < len(rows.codes):
        stop = start
        while stop < len(rows.codes) and rows.codes[stop] == rows.codes[start]:
            before, after = orientations[stop] // 3, orientations[stop] % 3
            if before != DISCONTINUOUS:
                rows.orientations[size, before] += 1
            if after != DISCONTINUOUS:
                rows.orientations[size, 2 + after] += 1
            stop += 1
        rows.codes[size], rows.counts[size] = rows.codes[start], stop - start
        rows.links[size] = _commonest(rows.links[start:stop])
        size, start = size + 1, stop
    return size


@inlined
def _commonest(values: NDArray[np.uint64]) -> np.uint64:
    """Return the most frequent value, and of those the greatest. Reorders the values."""
    best, best_count, done = values[0], 0, 0
    while len(values) - done >= max(best_count, 1):
        value, start = values[done], done
        for place in range(start, len(values)):
            if values[place] == value:
                values[place], values[done] = values[done], value
                done += 1
        if done - start > best_count or (done - start == best_count and value > best):
            best, best_count = value, done - start
    return np.uint64(best)
