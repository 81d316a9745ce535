"""Systems that are made of neural systems."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from damt_bench.base.context import StepError
from damt_bench.base.models.hardware import best_device
from damt_bench.base.options import Options
from damt_bench.base.segments import Segment, Translation
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.mixed_scorer import MixedScorer, Mixing
from damt_bench.methods.engines.neural.decoding.rescored_backbone import RescoredBackbone
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.systems.neural_system import NeuralSystem, search_segments
from damt_bench.methods.systems.system import System, as_lines


@dataclass
class Combined(System):
    """A dataclass of other systems and stored values. It is saved field by field."""

    def training_text(self) -> list[str]:
        return list(dict.fromkeys(held for part in self._parts() for held in part.training_text()))

    def holds_memory(self) -> bool:
        return any(part.holds_memory() for part in self._parts())

    def unreadable(self, text: str) -> set[str]:
        return {character for part in self._parts() for character in part.unreadable(text)}

    def count_subwords(self, text: str) -> int:
        return max((part.count_subwords(text) for part in self._parts()), default=0)

    def _parts(self) -> list[System]:
        fields = (value if isinstance(value, list) else [value] for value in vars(self).values())
        return [part for field in fields for part in field if isinstance(part, System)]

    def save(self, folder: Path) -> None:
        save_value(vars(self), folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_value(folder))


@dataclass
class Rescored(Combined):
    """A system that searches as the first of its models does, but with its own `scorer`.

    It has a `NeuralSystem`'s attributes, so that another such system can be put over it.
    """

    @abstractmethod
    def scorer(self) -> Scorer: ...

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        return search_segments(self, segments, search, self.scorer)

    @property
    def backbone(self) -> Backbone:
        return RescoredBackbone([model.backbone for model in _models_in(self)], self.scorer)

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
"""Any system whose scores another method can search over."""


def _models_in(system: System) -> list[NeuralSystem]:
    if isinstance(system, NeuralSystem):
        return [system]
    parts = system._parts() if isinstance(system, Combined) else []
    return [model for part in parts for model in _models_in(part)]


def share_vocabulary(systems: Sequence[Searchable]) -> None:
    """Give the systems one numbering of tokens. A `Rescored` system must keep its own."""
    rescored = [system for system in systems if isinstance(system, Rescored)]
    held = [model.backbone for system in rescored for model in _models_in(system)]
    free = [system.backbone for system in systems if isinstance(system, NeuralSystem)]
    before = [backbone.added_characters for backbone in held]
    *others, last = (*free, *held)
    last.share_vocabulary(others)
    if [backbone.added_characters for backbone in held] != before:
        raise StepError(
            "These systems have added different characters to the checkpoint's vocabulary, and "
            "one that is combined itself can take no more. Set adaptation.add_characters=false."
        )


def on_device(system: Searchable) -> Backbone:
    """Return the system's backbone on the step's device, ready to predict."""
    return system.backbone.to(best_device()).eval()


def own_scorer(system: Searchable) -> Scorer:
    """Return a new scorer that gives the system's own scores."""
    return system.scorer() if isinstance(system, Rescored) else system.backbone.scorer(system.route)


def search_with(
    system: Searchable, make_scorer: Callable[[], Scorer], sentences: Sequence[str]
) -> list[str]:
    """Translate lines as a neural system does, but with the scores of another scorer."""
    segments = [Segment(sentence) for sentence in sentences]
    return as_lines(search_segments(system, segments, None, make_scorer))


@dataclass
class MixedSystem(Rescored):
    """Several models, whose scores are mixed with these weights at every token."""

    models: list[Searchable]
    weights: list[float]
    mixing: Mixing

    def scorer(self) -> Scorer:
        return MixedScorer([*map(own_scorer, self.models)], self.weights, self.mixing)
