"""All that the model offers for some sentences, and the best of it under given weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.decoding.language import Languages, bundle, score_alone
from damt_bench.methods.engines.phrase.decoding.log_linear_model import (
    BACKWARD,
    FORWARD,
    LANGUAGE,
    PHRASES,
    WORDS,
    LogLinearModel,
    Weights,
)
from damt_bench.methods.engines.phrase.keys import (
    LONGEST_PHRASE,
    NO_WORD,
    Keys,
    find,
    phrase_keys,
    word_keys,
)
from damt_bench.methods.engines.phrase.tables.phrase_table import Pairs
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText

COPY_PENALTY = -100.0
OPTION = np.dtype(
    [
        ("score", "f8"),  # The weighted features that do not depend on the context.
        ("estimate", "f8"),  # With the language models' scores for the phrase alone.
        ("backward", "f8", 3),  # Weighted, by orientation.
        ("forward", "f8", 3),
        ("forward_key", "u8"),  # Equal where the forward scores are.
        ("length", "i4"),
        ("is_last", "?"),  # Of its source phrase's options.
    ],
    align=True,
)


class TranslationOptions(NamedTuple):
    """The options that the search may use, by source phrase and then best first."""

    rows: NDArray[np.void]
    words: NDArray[np.int32]
    features: NDArray[np.float32]
    spans: NDArray[np.int64]  # By a span's first token and length less 1, its best option or -1.


@dataclass(frozen=True, eq=False)
class Candidates:
    """Looked up once, and then used for every round of tuning."""

    text: TokenisedText
    vocabulary: list[str]
    languages: Languages
    spans: NDArray[np.int64]
    """The number of each span's source phrase, indexed by first token and by length - 1."""
    sources: NDArray[np.int64]
    """Each candidate's source phrase. This and the arrays below have a row for each candidate."""
    tables: NDArray[np.int64]
    """The number of the table that offers it, or -1 for the copy of an unknown word."""
    words: NDArray[np.int32]
    features: NDArray[np.float32]
    """The language models' columns hold their scores for the phrase alone."""

    @classmethod
    def look_up(
        cls,
        model: LogLinearModel,
        lines: Sequence[str],
        verbatim: Callable[[str], str] | None = None,
    ) -> "Candidates":
        """Look up all spans. `verbatim` gives a token's text if no option may change it."""
        text = TokenisedText.of(lines)
        keys, spans = np.unique(_span_keys(text), return_inverse=True)
        offers = list(model.translation.options(keys))
        if verbatim:
            faithful = [_is_faithful(model, text, pairs, verbatim) for pairs, _ in offers]
            offers = [
                (pairs[kept], scores[kept])
                for (pairs, scores), kept in zip(offers, faithful, strict=True)
            ]
        copies = _copies(text, [pairs for pairs, _ in offers])
        offers.insert(0, (copies, np.zeros((len(copies), len(model.translation.features)))))
        pairs = Pairs.joined([pairs for pairs, _ in offers])
        vocabulary, words = _number_words(model, text, pairs.target)
        languages = bundle(model.language.values(), vocabulary)

        lengths = np.count_nonzero(pairs.target, axis=1)
        first_table = LANGUAGE + len(model.language)
        features = np.zeros((len(pairs), len(model.features)), np.float32)
        features[:, WORDS], features[:, PHRASES] = -lengths, 1
        features[:, BACKWARD:LANGUAGE] = model.translation.reordering_scores(pairs)
        features[:, LANGUAGE:first_table] = score_alone(languages, words, lengths)
        features[:, first_table:] = np.concatenate([scores for _, scores in offers])
        tables = np.repeat(np.arange(-1, len(offers) - 1), [len(each) for each, _ in offers])
        sources = find(keys, pairs.source_keys)
        spans = spans.reshape(-1, LONGEST_PHRASE)
        return cls(text, vocabulary, languages, spans, sources, tables, words, features)

    @property
    def unknown_rate(self) -> float:
        """The share of the source tokens that have no translation on their own."""
        unknown = np.isin(self.spans[:, 0], self.sources[self.tables < 0])
        return int(unknown.sum()) / max(len(unknown), 1)

    def best(self, weights: Weights, limit: int) -> TranslationOptions:
        """Return the `limit` best options that each table has for each source phrase."""
        first_table = LANGUAGE + len(self.languages.first_part) - 1

        def weighted(start: int, stop: int) -> NDArray[np.float64]:
            # Not a matrix product, whose rounding may depend on the row's place in the batch.
            return np.asarray((self.features[:, start:stop] * weights[start:stop]).sum(axis=1))

        scores = weighted(WORDS, BACKWARD) + weighted(first_table, len(weights))
        scores[self.tables < 0] += COPY_PENALTY
        estimates = scores + weighted(LANGUAGE, first_table)
        chosen = np.lexsort((-estimates, self.sources))
        chosen = chosen[_ranks(self.sources[chosen] << 32 | self.tables[chosen] + 1) < limit]

        features, sources = self.features[chosen], self.sources[chosen]
        rows = np.zeros(len(chosen), OPTION)
        rows["score"], rows["estimate"] = scores[chosen], estimates[chosen]
        rows["backward"] = features[:, BACKWARD:FORWARD] * weights[BACKWARD:FORWARD]
        rows["forward"] = features[:, FORWARD:LANGUAGE] * weights[FORWARD:LANGUAGE]
        rows["forward_key"] = phrase_keys(features[:, FORWARD:LANGUAGE].view(np.uint32))
        rows["length"] = -features[:, WORDS]
        rows["is_last"] = np.diff(sources, append=-1) != 0
        return TranslationOptions(rows, self.words[chosen], features, find(sources, self.spans))


def _span_keys(text: TokenisedText) -> Keys:
    """Return keys by first token and length - 1. A span past its sentence's end is empty."""
    tokens = np.arange(len(text.words))[:, None] + np.arange(LONGEST_PHRASE)
    rows = text.keys[text.words.take(tokens, mode="clip")]
    keys = np.column_stack([phrase_keys(rows[:, : last + 1]) for last in range(LONGEST_PHRASE)])
    return np.where(tokens < np.repeat(text.offsets[1:], text.lengths)[:, None], keys, NO_WORD)


def _is_faithful(
    model: LogLinearModel, text: TokenisedText, pairs: Pairs, verbatim: Callable[[str], str]
) -> NDArray[np.bool_]:
    """Return whether each pair has the same verbatim tokens on both sides, in any order."""

    def summed(rows: Keys) -> Keys:
        vocabulary, words = _number_words(model, text, rows)
        texts = list(map(verbatim, vocabulary))
        keys = word_keys(texts) * np.array(list(map(bool, texts)), np.uint64)
        return np.asarray(np.where(rows == NO_WORD, NO_WORD, keys[words]).sum(axis=1))

    return np.asarray(summed(pairs.source) == summed(pairs.target))


def _copies(text: TokenisedText, offers: list[Pairs]) -> Pairs:
    """Return each word without a translation of its own, paired with itself."""
    translated = np.concatenate([each.source[each.source[:, 1] == NO_WORD, 0] for each in offers])
    rows = np.pad(np.setdiff1d(text.keys, translated)[:, None], ((0, 0), (0, LONGEST_PHRASE - 1)))
    return Pairs(rows, rows, np.ones(len(rows), np.uint64))


def _number_words(
    model: LogLinearModel, text: TokenisedText, rows: Keys
) -> tuple[list[str], NDArray[np.int32]]:
    keys, numbers = np.unique(rows[rows != NO_WORD], return_inverse=True)
    words = np.zeros(rows.shape, np.int32)
    words[rows != NO_WORD] = numbers
    spellings = model.translation.spellings
    copied = dict(zip(text.keys.tolist(), text.vocabulary, strict=True))
    return [copied.get(key) or spellings[key] for key in keys.tolist()], words


def _ranks(groups: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return for each item how many of its group come before it."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
