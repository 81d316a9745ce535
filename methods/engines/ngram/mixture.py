"""Linear interpolation of n-gram models at query time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.ngram.model import NgramModel, read_header, write_header

MAX_ROUNDS = 1000
TOLERANCE = 1e-7


def likeliest_weights(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Fit weights by expectation maximisation, to a row of word probabilities for each model."""
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(MAX_ROUNDS):
        previous = weights
        weights = weights * (probabilities / (weights @ probabilities)).mean(axis=1)
        if np.abs(weights - previous).max() < TOLERANCE:
            break
    return weights


@dataclass(frozen=True, eq=False)
class Mixture:
    models: tuple[NgramModel, ...]
    weights: NDArray[np.float64]

    def __post_init__(self) -> None:
        if any(model.vocabulary != self.models[0].vocabulary for model in self.models):
            raise ValueError("Estimate the models of a mixture with one vocabulary")
        if len(self.weights) != len(self.models) or not np.isclose(self.weights.sum(), 1):
            raise ValueError(f"Each model needs a weight, and their sum must be 1: {self.weights}")

    @classmethod
    def fit(cls, models: Sequence[NgramModel], dev: Iterable[str]) -> "Mixture":
        """Return the mixture with the lowest perplexity on `dev`."""
        weights = np.full(len(models), 1 / len(models))
        probabilities = cls(tuple(models), weights)._probabilities(dev)
        if not probabilities.size:
            raise InputError("Fitting a mixture of language models needs at least one dev line.")
        return cls(tuple(models), likeliest_weights(probabilities))

    def word_scores(self, lines: Iterable[str]) -> NDArray[np.float32]:
        return np.asarray(np.log(self.weights @ self._probabilities(lines)), np.float32)

    def _probabilities(self, lines: Iterable[str]) -> NDArray[np.float64]:
        tokens = self.models[0].vocabulary.encode(lines)
        return np.exp(np.array([model.token_scores(tokens) for model in self.models], np.float64))

    def save(self, folder: Path) -> None:
        for number, model in enumerate(self.models):
            model.save(folder / str(number))
        write_header(folder / "mixture.json", weights=self.weights.tolist())

    @classmethod
    def load(cls, folder: Path) -> "Mixture":
        weights = np.array(read_header(folder / "mixture.json")["weights"])
        return cls(tuple(NgramModel.load(folder / str(n)) for n in range(len(weights))), weights)
