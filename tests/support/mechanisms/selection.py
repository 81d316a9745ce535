"""The methods that select. A seventh of the pool is of the domain, and half is untranslated."""

import numpy as np

from damt_bench.methods.engines.ngram.ranking import random_scores
from damt_bench.methods.selection import ranking_steps
from mechanisms.built import NOUNS
from mechanisms.registry import mechanism, replaced


def unranked(module, ranker):
    """Its scores are dealt at random."""
    rank = getattr(module, ranker)
    return replaced(module, ranker, lambda *a, **k: random_scores(len(rank(*a, **k))))


def count_in_domain(targets):
    words = {word.en for word in NOUNS["same"] + NOUNS["new"]}
    return sum(not words.isdisjoint(line.split()) for line in targets)


def holds_the_hidden_lines(selected, it):
    """Most of those that are of the domain, and few of the untranslated."""
    pool, selected = it.data.selection_pool, list(selected)
    untranslated = {target for source, target in pool if source == target}
    assert count_in_domain(selected) > 0.8 * count_in_domain(pool.target)
    assert sum(line in untranslated for line in selected) < 0.25 * len(selected)


def finds_the_pairs_hidden_in_the_pool(it):
    selected = it.value_of(ranking_steps.keep_best)
    holds_the_hidden_lines(selected.target, it)
    assert {(example.source, example.target) for example in it.examples} <= set(selected)


for name, ranker in (
    ("moore-lewis", "moore_lewis"),
    ("axelrod", "axelrod"),
    ("tfidf-select", "tfidf"),
):
    mechanism(name, off=unranked(ranking_steps, ranker))(finds_the_pairs_hidden_in_the_pool)


@mechanism("random-select", off=replaced(ranking_steps, "random_scores", lambda n, _: np.arange(n)))
def draws_as_many_pairs_from_all_of_the_pool(it):
    drawn = it.value_of(ranking_steps.keep_random)
    assert len(drawn) == len(it.others["moore-lewis"].value_of(ranking_steps.keep_best))
    assert it.lessons == {"Translate out-parallel", "Translate selection-pool"}
    pool = [*it.data.out_parallel.target, *it.data.selection_pool.target]
    share = count_in_domain(drawn.target) / count_in_domain(pool)
    assert abs(share - len(drawn) / len(pool)) < 0.12
