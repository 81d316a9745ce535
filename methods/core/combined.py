"""Systems that are made of neural systems."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from damt_bench.methods.core.neural_system import NeuralSystem
from damt_bench.methods.core.system import System
from damt_bench.methods.engines.context import step_context
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.decoding.generation import search_lines
from damt_bench.methods.engines.neural.decoding.lost_text import warn_of_lost_text
from damt_bench.methods.engines.neural.decoding.mixed_scorer import MixedScorer, Mixing
from damt_bench.methods.engines.neural.hardware import best_device
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.stored_values import load_value, save_value


@dataclass
class Combined(System):
    """A system that is saved field by field."""

    def training_text(self) -> list[str]:
        return list(dict.fromkeys(held for it in self._parts() for held in it.training_text()))

    def holds_memory(self) -> bool:
        return any(part.holds_memory() for part in self._parts())

    def _parts(self) -> list[System]:
        fields = (it if isinstance(it, list) else [it] for it in vars(self).values())
        return [part for field in fields for part in field if isinstance(part, System)]

    def save(self, folder: Path) -> None:
        save_value(vars(self), folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_value(folder))


def on_device(system: NeuralSystem) -> Backbone:
    return system.backbone.to(best_device()).eval()


def own_scorer(system: NeuralSystem) -> Scorer:
    return system.backbone.scorer(system.route)


def search_with(
    system: NeuralSystem, make_scorer: Callable[[], Scorer], sentences: Sequence[str]
) -> list[str]:
    """Translate as the system does, but with other scores."""
    warn_of_lost_text(system.backbone.tokenisers(system.route)[0], sentences, "read", "its input")
    return search_lines(
        on_device(system),
        system.route,
        sentences,
        system.decoding,
        make_scorer=make_scorer,
        seed=system.seed,
        progress=step_context().progress,
    ).counted()


@dataclass
class MixedSystem(Combined):
    models: list[NeuralSystem]
    weights: list[float]
    mixing: Mixing

    def translate(self, sentences: Sequence[str]) -> list[str]:
        def scorer() -> Scorer:
            return MixedScorer([*map(own_scorer, self.models)], self.weights, self.mixing)

        for model in self.models:
            on_device(model)
        return search_with(self.models[0], scorer, sentences)
