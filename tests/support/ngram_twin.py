"""Modified Kneser-Ney in plain Python, generated domains, and the KenLM oracle."""

import importlib
import math
import os
import random
from collections import Counter, defaultdict

import pytest

# Not strings, so that no word can be mistaken for them.
UNKNOWN, BEGIN, END = 0, 1, 2


class KneserNey:
    def __init__(self, lines, order):
        self.order = order
        self.words = {word for line in lines for word in line.split()}
        raw = Counter(
            sentence[start : start + length]
            for sentence in map(self.sentence, lines)
            for length in range(1, order + 1)
            for start in range(len(sentence) - length + 1)
        )
        del raw[(BEGIN,)]
        left = Counter(ngram[1:] for ngram in raw)
        self.followers = defaultdict(dict)
        having = defaultdict(Counter)
        for ngram, count in raw.items():
            adjusted = count if len(ngram) == order or ngram[0] == BEGIN else left[ngram]
            self.followers[ngram[:-1]][ngram[-1]] = adjusted
            having[len(ngram) - 1][adjusted] += 1
        self.discounts = {length: discounts(counts) for length, counts in having.items()}

    def sentence(self, line):
        return (BEGIN, *(word if word in self.words else UNKNOWN for word in line.split()), END)

    def probability(self, context, word):
        lower = self.probability(context[1:], word) if context else 1 / (len(self.words) + 2)
        if not (followers := self.followers.get(context)):
            return lower
        taken = self.discounts[len(context)]
        count = followers.get(word, 0)
        freed = sum(taken[min(other, 3)] for other in followers.values())
        return (count - taken[min(count, 3)] + freed * lower) / sum(followers.values())

    def word_scores(self, lines):
        return [
            math.log(self.probability(sentence[max(0, end - self.order + 1) : end], sentence[end]))
            for sentence in map(self.sentence, lines)
            for end in range(1, len(sentence))
        ]


def discounts(having):
    if having[1] and having[2] and having[3]:
        y = having[1] / (having[1] + 2 * having[2])
        found = [k - (k + 1) * y * having[k + 1] / having[k] for k in (1, 2, 3)]
        if min(found) > 0:
            return [0, *found]
    return [0, 0.5, 1, 1.5]


def domain_lines(domain, count, seed=0):
    """Domains draw on the same 300 words, and differ in their frequencies and collocations."""
    words = [f"w{number}" for number in range(300)]
    random.Random(domain).shuffle(words)
    draw = random.Random(f"{domain} {seed}")
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    phrases = [" ".join(words[rank : rank + 1 + rank % 3]) for rank in range(len(words))]
    return [" ".join(draw.choices(phrases, weights, k=draw.randint(4, 8))) for _ in range(count)]


def need_kenlm():
    if os.environ.get("DAMT_BENCH_ALL_EXTRAS"):
        return importlib.import_module("kenlm")
    return pytest.importorskip("kenlm")
