"""Several tables as one translation model. Nothing is merged until a phrase is looked up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.phrase.array_folder import read_header, write_header
from damt_bench.methods.engines.phrase.keys import Keys
from damt_bench.methods.engines.phrase.tables.phrase_scores import (
    SCORES,
    Evidence,
    count_evidence,
    probability_evidence,
    table_scores,
)
from damt_bench.methods.engines.phrase.tables.phrase_table import Pairs, PhraseTable

Mode = Literal["log-linear", "fill-up", "counts", "probabilities"]
LOG_FLOOR = -100.0
_WEIGHT_RANGE = (1e-4, 1e4)


@dataclass(frozen=True, eq=False)
class TranslationModel:
    """Named phrase tables, the way in which they are combined, and the reordering tables.

    - `log-linear`: each table offers its own options, under its own four features.
    - `fill-up`: a pair has the scores of the first table that holds it, and a feature says which.
    - `counts` and `probabilities`: linear interpolation, of the one or the other.
    """

    tables: dict[str, PhraseTable]
    reordering: Sequence[PhraseTable] = ()
    """A pair takes its reordering scores from the first of these that holds it."""
    mode: Mode = "log-linear"
    weights: Sequence[Sequence[float]] = ()
    """The weights of a linear interpolation: for each of the four scores, one for each table."""

    @property
    def features(self) -> list[str]:
        if self.mode == "log-linear" and len(self.tables) > 1:
            return [f"{score} {name}" for name in self.tables for score in SCORES]
        further = list(self.tables)[1:] if self.mode == "fill-up" else []
        return [*SCORES, *(f"from {name}" for name in further)]

    def options(self, source_keys: Keys) -> Iterator[tuple[Pairs, NDArray[np.float64]]]:
        """Yield the translations of these phrases with their `features`, for each table that the
        decoder sees: several if log-linear, else one."""
        tables = list(self.tables.values())
        offers = [table.pairs(table.rows_of(source_keys)) for table in tables]
        if self.mode == "log-linear":
            for number, (table, pairs) in enumerate(zip(tables, offers, strict=True)):
                features = np.zeros((len(pairs), len(tables), len(SCORES)))
                features[:, number] = _log(table_scores(table, pairs))
                yield pairs, features.reshape(len(pairs), len(self.features))
            return
        pairs, origins = _first_of_each(offers)
        if self.mode == "fill-up":
            scores = [table_scores(table, pairs[origins == n]) for n, table in enumerate(tables)]
            provenance = origins[:, None] == np.arange(1, len(tables))
            yield pairs, np.hstack([_log(np.concatenate(scores)), provenance])
        else:
            weighted = zip(self._evidence(pairs), np.array(self.weights), strict=True)
            yield pairs, _log(np.column_stack([each.score(row) for each, row in weighted]))

    def reordering_scores(self, pairs: Pairs) -> NDArray[np.float64]:
        """Return six logarithms for each pair, or zeros where no table has it."""
        scores = np.zeros((len(pairs), 6))
        for table in reversed(self.reordering):
            rows = table.find(pairs)
            scores[rows >= 0] = _log(table.reordering(rows[rows >= 0]))
        return scores

    @cached_property
    def spellings(self) -> dict[int, str]:
        """The target word for each key."""
        texts = (table.targets.text for table in self.tables.values())
        return {
            key: word
            for text in texts
            for key, word in zip(text.keys.tolist(), text.vocabulary, strict=True)
        }

    def fitted(self, dev: PhraseTable) -> "TranslationModel":
        """Return a copy with the weights under which the dev set's phrase pairs are likeliest.

        The first table's weight stays 1. Pairs that no table holds cannot be helped, and are left
        out.
        """
        wanted = dev.pairs(np.arange(len(dev)))
        held = [(table, table.find(wanted)) for table in self.tables.values()]
        pairs, _ = _first_of_each([table.pairs(rows[rows >= 0]) for table, rows in held])
        counts = dev.counts[dev.find(pairs)].astype(np.float64)
        weights = [_fit(evidence, counts) for evidence in self._evidence(pairs)]
        return replace(self, weights=weights)

    def without_corpus(self) -> "TranslationModel":
        """Return a model that translates the same, and holds no running text.

        A trained table spells its phrases by pointing into the corpus that it was counted on.
        """
        reduced = {
            table: replace(
                table,
                sources=table.sources.without_corpus(),
                targets=table.targets.without_corpus(),
            )
            for table in self.tables.values()
        }
        reduced |= {
            table: replace(
                table,
                sources=table.sources.without_words(),
                targets=table.targets.without_words(),
                links=table.links[:0],
                lexicon=None,
            )
            for table in self.reordering
            if table not in reduced
        }
        tables = {name: reduced[table] for name, table in self.tables.items()}
        return replace(self, tables=tables, reordering=[reduced[each] for each in self.reordering])

    def _evidence(self, pairs: Pairs) -> Iterator[Evidence]:
        evidence = count_evidence if self.mode == "counts" else probability_evidence
        return evidence(list(self.tables.values()), pairs)

    def save(self, folder: Path) -> None:
        distinct = list(dict.fromkeys([*self.tables.values(), *self.reordering]))
        for number, table in enumerate(distinct):
            table.save(folder / str(number))
        write_header(
            folder,
            tables={name: distinct.index(table) for name, table in self.tables.items()},
            reordering=[distinct.index(table) for table in self.reordering],
            mode=self.mode,
            weights=self.weights,
        )

    @classmethod
    def load(cls, folder: Path) -> "TranslationModel":
        header = read_header(folder)
        numbers = {*header["tables"].values(), *header["reordering"]}
        distinct = {number: PhraseTable.load(folder / str(number)) for number in numbers}
        tables = {name: distinct[number] for name, number in header["tables"].items()}
        reordering = [distinct[number] for number in header["reordering"]]
        return cls(tables, reordering, header["mode"], header["weights"])


def _log(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log(np.maximum(probabilities, np.exp(LOG_FLOOR)))


def _first_of_each(offers: Sequence[Pairs]) -> tuple[Pairs, NDArray[np.int64]]:
    """Return each pair from the first table that offers it, and the number of that table."""
    pairs = Pairs.joined(offers)
    firsts = np.sort(np.unique(pairs.keys, return_index=True)[1])
    origins = np.repeat(np.arange(len(offers)), [len(offer) for offer in offers])
    return pairs[firsts], origins[firsts]


def _fit(evidence: Evidence, counts: NDArray[np.float64]) -> list[float]:
    from scipy.optimize import minimize  # Slow to import, and not needed to translate.

    def cross_entropy(log_weights: NDArray[np.float64]) -> float:
        scores = evidence.score(np.exp(np.append(0, log_weights)))
        return float(-counts @ _log(scores) / counts.sum())

    free = np.zeros(evidence.joint.shape[1] - 1)
    if len(free) and len(counts):
        bounds = [np.log(_WEIGHT_RANGE)] * len(free)
        free = minimize(cross_entropy, free, method="L-BFGS-B", bounds=bounds).x
    return [1.0, *np.exp(free).tolist()]
