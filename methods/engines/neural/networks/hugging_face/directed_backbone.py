"""What a Hugging Face model and its conversion to CTranslate2 share: tokenisers and directions."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from damt_bench.base.context import StepError
from damt_bench.base.models.transformers_files import open_tokeniser
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.networks.hugging_face.directions import Direction
from damt_bench.methods.engines.neural.networks.hugging_face.hf_tokeniser import (
    HuggingFaceTokeniser,
)
from damt_bench.methods.engines.neural.tokeniser import Tokeniser

_DIRECTIONS = "directions.json"


class DirectedBackbone(Backbone):
    """A backbone of one or two models, each with its tokeniser and the directions it serves."""

    def __init__(self, folders: Sequence[Path], directions: Sequence[Direction]) -> None:
        super().__init__()
        self._hf_tokenisers = [open_tokeniser(folder) for folder in folders]
        """The tokenisers of transformers, one for each model."""
        self._directions = {(way.source, way.target): way for way in directions}
        self._tokenisers: dict[tuple[int, bool], Tokeniser] = {}

    @abstractmethod
    def _vocabulary_size(self, way: Direction, target: bool) -> int: ...

    @property
    def shares_threads(self) -> bool:
        return not self.training

    def tokenisers(self, route: Route) -> tuple[Tokeniser, Tokeniser]:
        way = self._direction(route)
        return self._tokeniser(way, target=way.source == way.target), self._tokeniser(way, True)

    def _direction(self, route: Route) -> Direction:
        if (route.source, route.target) not in self._directions:
            raise StepError(f"This model does not translate {route.source} to {route.target}.")
        return self._directions[route.source, route.target]

    def _tokeniser(self, way: Direction, target: bool) -> Tokeniser:
        hf_tokeniser = self._hf_tokenisers[way.model]
        key = way.model, target and hasattr(hf_tokeniser, "spm_target")
        if key not in self._tokenisers:
            size = self._vocabulary_size(way, key[1])
            self._tokenisers[key] = HuggingFaceTokeniser(
                hf_tokeniser, size, way.tags, key[1], self.added_characters
            )
        return self._tokenisers[key]


def read_directions(folder: Path) -> list[Direction]:
    return [Direction(**way) for way in json.loads((folder / _DIRECTIONS).read_bytes())]


def write_directions(directions: Sequence[Direction], folder: Path) -> None:
    described = json.dumps([asdict(way) for way in directions], ensure_ascii=False)
    (folder / _DIRECTIONS).write_text(described, "utf-8")
