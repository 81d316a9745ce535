"""A log-linear model: its components, its features and their weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.stored_values import load_value, save_value
from damt_bench.methods.engines.ngram.mixture import Mixture
from damt_bench.methods.engines.ngram.model import NgramModel
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel

Weights = NDArray[np.float64]
LanguageModel = NgramModel | Mixture
"""The phrase-based decoder takes an n-gram model, or a linear mixture of several."""

# Places in the feature vector. The translation model's features follow the language models.
DISTORTION, WORDS, PHRASES, BACKWARD, FORWARD, LANGUAGE = 0, 1, 2, 3, 6, 9
_ORIENTATIONS = ("monotone", "swap", "discontinuous")


@dataclass(frozen=True, eq=False)
class LogLinearModel:
    translation: TranslationModel
    language: dict[str, LanguageModel]
    """The language models, each of which is a feature of its own."""

    @property
    def features(self) -> list[str]:
        return [
            "distortion",
            "word penalty",
            "phrase penalty",
            *(f"{way} {name}" for way in ("backward", "forward") for name in _ORIENTATIONS),
            *(f"language model {name}" for name in self.language),
            *self.translation.features,
        ]

    def start_weights(self) -> Weights:
        """Return Moses's defaults. Language models share a weight, and provenance has none."""
        language = [0.5 / len(self.language)] * len(self.language)
        tables = [0.0 if name.startswith("from ") else 0.2 for name in self.translation.features]
        return np.array([0.3, -1.0, 0.2, *[0.3] * 6, *language, *tables])

    def named(self, weights: Sequence[float] | Weights) -> dict[str, float]:
        return dict(zip(self.features, map(float, weights), strict=True))

    def save(self, folder: Path) -> None:
        save_value(vars(self), folder)

    @classmethod
    def load(cls, folder: Path) -> "LogLinearModel":
        return cls(**load_value(folder))
