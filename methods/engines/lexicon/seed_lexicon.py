"""A first lexicon, from the word alignment of parallel text."""

import numpy as np

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel
from damt_bench.methods.engines.lexicon.word_finding import folded_words
from damt_bench.methods.engines.phrase.alignment.word_alignment import align
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText

_LONGEST = 100  # Words. Aligning takes time and memory by the product of the two lengths.


def seed_lexicon(pairs: Parallel) -> dict[str, str]:
    """Pair folded words one to one. The pairs that are aligned most often come first."""
    source, target = (
        TokenisedText.of(" ".join(folded_words(line)[:_LONGEST]) for line in text)
        for text in (pairs.source, pairs.target)
    )
    alignment = align(source, target, step_context().threads)
    rows = np.repeat(np.arange(len(alignment)), np.diff(alignment.offsets))
    lefts = source.words[source.offsets[rows] + alignment.positions[:, 0]].astype(np.int64)
    rights = target.words[target.offsets[rows] + alignment.positions[:, 1]]
    links, counts = np.unique(lefts << 32 | rights, return_counts=True)
    seeds: dict[str, str] = {}
    taken = set()
    for link in links[np.argsort(-counts, kind="stable")].tolist():
        left, right = source.vocabulary[link >> 32], target.vocabulary[link & 0xFFFFFFFF]
        if left not in seeds and right not in taken:
            seeds[left] = right
            taken.add(right)
    return seeds
