"""How a test set relates to the training text. Both functions stream it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from damt_bench.base.corpus import Text
from damt_bench.datasets.text.writing import words
from damt_bench.methods.engines.retrieval.edit_distance import EditDistance

LINES_AT_ONCE = 4000
LEAST_MATCH = 50


def in_domain_only_words(
    references: Iterable[str], in_domain: Iterable[Text], out_domain: Iterable[Text]
) -> set[str]:
    """Return the references' words that the in-domain training text has and the other lacks."""
    candidates = {word for line in references for word in words(line)}
    # Not `isalpha`, which is false for a word with a vowel sign.
    candidates = {word for word in candidates if not re.search(r"[\d_]", word)}
    candidates -= _seen(candidates, out_domain)
    return _seen(candidates, in_domain)


def fuzzy_matches(sentences: Sequence[str], memory: Iterable[str]) -> list[int]:
    """Return each sentence's best match in percent, by word edit distance, or 0 if below 50."""
    index, best = EditDistance(sentences, LEAST_MATCH / 100), np.zeros(len(sentences))
    for lines in _batches(memory):
        best = np.maximum(best, index.table(list(set(lines))).max(axis=0))
    return [int(100 * share + 1e-3) for share in best]


def _seen(candidates: set[str], texts: Iterable[Text]) -> set[str]:
    seen: set[str] = set()
    for text in set(texts):
        for lines in _batches(text):
            distinct = set(" ".join(lines).split())
            seen |= candidates.intersection(words(" ".join(distinct)))
    return seen


def _batches(lines: Iterable[str]) -> Iterator[list[str]]:
    rest = iter(lines)
    while batch := list(islice(rest, LINES_AT_ONCE)):
        yield batch
