"""Systems that are made of neural systems."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from damt_bench.base.context import StepError, step_context
from damt_bench.base.models.hardware import best_device
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.generation import search_lines
from damt_bench.methods.engines.neural.decoding.lost_text import warn_of_lost_text
from damt_bench.methods.engines.neural.decoding.mixed_scorer import MixedScorer, Mixing
from damt_bench.methods.engines.neural.decoding.rescored_backbone import RescoredBackbone
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.systems.neural_system import NeuralSystem
from damt_bench.methods.systems.system import System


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


@dataclass
class Rescored(Combined):
    """It searches as the first of its models does, with scores of its own.

    It has a `NeuralSystem`'s attributes, so that another such system can be put over it.
    """

    @abstractmethod
    def scorer(self) -> Scorer: ...

    def translate(self, sentences: Sequence[str]) -> list[str]:
        return search_with(self, self.scorer, sentences)

    @property
    def backbone(self) -> Backbone:
        return RescoredBackbone([it.backbone for it in _models_in(self)], self.scorer)

    @property
    def route(self) -> Route:
        return _models_in(self)[0].route

    @property
    def decoding(self) -> DecodingSettings:
        return _models_in(self)[0].decoding

    @property
    def seed(self) -> int:
        return _models_in(self)[0].seed


Searchable = NeuralSystem | Rescored


def _models_in(system: System) -> list[NeuralSystem]:
    if isinstance(system, NeuralSystem):
        return [system]
    parts = system._parts() if isinstance(system, Combined) else []
    return [model for part in parts for model in _models_in(part)]


def share_vocabulary(systems: Sequence[Searchable]) -> None:
    """Number their tokens alike. A datastore or a language model holds its model to its own."""
    held = [m.backbone for it in systems if isinstance(it, Rescored) for m in _models_in(it)]
    free = [it.backbone for it in systems if isinstance(it, NeuralSystem)]
    before = [backbone.added_characters for backbone in held]
    *others, last = (*free, *held)
    last.share_vocabulary(others)
    if [backbone.added_characters for backbone in held] != before:
        raise StepError(
            "These systems have added different characters to the checkpoint's vocabulary, and "
            "one that is combined itself can take no more. Set adaptation.add_characters=false."
        )


def on_device(system: Searchable) -> Backbone:
    return system.backbone.to(best_device()).eval()


def own_scorer(system: Searchable) -> Scorer:
    return system.scorer() if isinstance(system, Rescored) else system.backbone.scorer(system.route)


def search_with(
    system: Searchable, make_scorer: Callable[[], Scorer], sentences: Sequence[str]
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
class MixedSystem(Rescored):
    models: list[Searchable]
    weights: list[float]
    mixing: Mixing

    def scorer(self) -> Scorer:
        return MixedScorer([*map(own_scorer, self.models)], self.weights, self.mixing)
