"""How a test set relates to the training text. Both functions stream it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from damt_bench.base.corpus import Text
from damt_bench.datasets.text.writing import words

LINES_AT_ONCE = 4000
LEAST_MATCH = 50


def in_domain_only_words(
    references: Iterable[str], in_domain: Iterable[Text], out_domain: Iterable[Text]
) -> set[str]:
    """The references' words that the in-domain training text has and the other text lacks."""
    candidates = {word for line in references for word in words(line)}
    # Not `isalpha`, which is false for a word with a vowel sign.
    candidates = {word for word in candidates if not re.search(r"[\d_]", word)}
    candidates -= _seen(candidates, out_domain)
    return _seen(candidates, in_domain)


def fuzzy_matches(sentences: Sequence[str], memory: Iterable[str]) -> list[int]:
    """Each sentence's best match as a percentage, by edit distance over words; 0 below 50."""
    split = [words(sentence) for sentence in sentences]
    counts = Counter(word for sentence in split for word in sentence)
    # One character for each word. The memory's other words can match nothing, so they share one.
    codes = {word: chr(rank) for rank, (word, _) in enumerate(counts.most_common(), 1)}
    queries = ["".join(codes[word] for word in sentence) for sentence in split]
    best = np.zeros(len(queries))
    for lines in _batches(memory):
        choices = {"".join([codes.get(word, "\0") for word in words(line)]) for line in lines}
        similarity = cdist(
            queries,
            list(choices - {""}),
            scorer=Levenshtein.normalized_similarity,
            score_cutoff=LEAST_MATCH / 100,
            workers=-1,
        )
        best = np.maximum(best, similarity.max(axis=1, initial=0))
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
