"""The four scores of a phrase pair, from one table's counts or several tables' weighted counts.

In Moses's order they are p(s|t), lex(s|t), p(t|s) and lex(t|s).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.alignment.link_counts import LinkCounts
from damt_bench.methods.engines.phrase.keys import LONGEST_PHRASE, NO_WORD, Keys, gather, pair_keys
from damt_bench.methods.engines.phrase.tables.phrase_table import Pairs, PhraseTable

SCORES = ("p(s|t)", "lex(s|t)", "p(t|s)", "lex(t|s)")


@dataclass(frozen=True, eq=False)
class Evidence:
    """What each table, a column, says about one score: a ratio of two weighted sums."""

    joint: NDArray[np.float64]
    marginal: NDArray[np.float64]
    words: NDArray[np.int64] | None = None
    """For a lexical weight the rows are links. This says where each word's links start."""
    pairs: NDArray[np.int64] | None = None
    """The index among the words at which each pair starts."""

    def score(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        joint, marginal = self.joint @ weights, self.marginal @ weights
        ratios: NDArray[np.float64] = joint / np.where(marginal > 0, marginal, 1)
        if self.words is None or self.pairs is None:
            return ratios
        means = np.add.reduceat(ratios, self.words) / np.diff(self.words, append=len(ratios))
        return np.multiply.reduceat(means, self.pairs)


def table_scores(table: PhraseTable, pairs: Pairs) -> NDArray[np.float64]:
    """Return a row of four scores for each pair, of zeros where the table lacks it."""
    rows = table.find(pairs)
    if table.listed is not None:
        return gather(table.listed, rows)
    scores = np.zeros((len(pairs), len(SCORES)))
    found = table.pairs(rows[rows >= 0])
    for column, evidence in enumerate(count_evidence([table], found)):
        scores[rows >= 0, column] = evidence.score(np.ones(1))
    return scores


def probability_evidence(tables: Sequence[PhraseTable], pairs: Pairs) -> Iterator[Evidence]:
    """Yield the evidence for plain interpolation, a weighted mean of the tables' scores."""
    for scores in np.stack([table_scores(table, pairs).T for table in tables], axis=2):
        yield Evidence(scores, np.ones_like(scores))


def count_evidence(tables: Sequence[PhraseTable], pairs: Pairs) -> Iterator[Evidence]:
    """Yield the evidence for weighted counts (Sennrich 2012), from which scores are computed."""
    lexicons = [table.lexicon for table in tables if table.lexicon is not None]
    if len(lexicons) < len(tables):
        raise ValueError("Weighted counts need the word counts of every table.")
    joint = np.column_stack([gather(table.counts, table.find(pairs)) for table in tables])
    yield Evidence(joint, np.column_stack([t.targets.count(pairs.target_keys) for t in tables]))
    yield _lexical_evidence(lexicons, pairs, given_source=False)
    yield Evidence(joint, np.column_stack([t.sources.count(pairs.source_keys) for t in tables]))
    yield _lexical_evidence(lexicons, pairs, given_source=True)


def _lexical_evidence(lexicons: Sequence[LinkCounts], pairs: Pairs, given_source: bool) -> Evidence:
    if given_source:
        slots, targets, sources = _links(pairs.link_grids(), pairs.target, pairs.source)
        marginal = [lexicon.sources[sources] for lexicon in lexicons]
    else:
        grids = pairs.link_grids().transpose(0, 2, 1)
        slots, sources, targets = _links(grids, pairs.source, pairs.target)
        marginal = [lexicon.targets[targets] for lexicon in lexicons]
    keys = pair_keys(sources, targets)
    joint = np.column_stack([lexicon.pairs[keys] for lexicon in lexicons])
    words = np.flatnonzero(np.diff(slots, prepend=-1))
    firsts = np.flatnonzero(slots[words] % LONGEST_PHRASE == 0)
    return Evidence(joint, np.column_stack(marginal), words, firsts)


def _links(
    grids: NDArray[np.bool_], explained: Keys, given: Keys
) -> tuple[NDArray[np.int64], Keys, Keys]:
    """Return each link's place in `explained`, the word at that place, and its partner."""
    unaligned = (explained != NO_WORD) & ~grids.any(axis=2)
    linked = np.flatnonzero(np.concatenate([grids, unaligned[:, :, None]], axis=2))
    slots, positions = np.divmod(linked, LONGEST_PHRASE + 1)
    partners = np.pad(given, ((0, 0), (0, 1)))[slots // LONGEST_PHRASE, positions]
    return slots, explained.ravel()[slots], partners
