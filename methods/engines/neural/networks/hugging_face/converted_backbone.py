"""An export in CTranslate2's format, which translates and does nothing else."""

from functools import partial
from pathlib import Path
from typing import Any, NoReturn, Self

import torch

from damt_bench.base.context import StepError
from damt_bench.base.models.checkpoint import read_object
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.generation import Search
from damt_bench.methods.engines.neural.networks.hugging_face.ctranslate import ConvertedModel
from damt_bench.methods.engines.neural.networks.hugging_face.directed_backbone import (
    DirectedBackbone,
    read_directions,
)
from damt_bench.methods.engines.neural.networks.hugging_face.directions import Direction
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings


class ConvertedBackbone(DirectedBackbone):
    """A converted model as a backbone. It cannot be trained or saved."""

    def __init__(self, folder: Path) -> None:
        super().__init__([folder], read_directions(folder))
        self._translator = ConvertedModel(folder)
        self._config = read_object(folder / "config.json")
        self.max_tokens = self._config["max_tokens"]
        self.eval()

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder)

    @property
    def added_characters(self) -> str:
        return str(self._config.get("added_characters", ""))

    @property
    def device(self) -> torch.device:
        return torch.device("cpu")

    def faster_search(
        self, route: Route, decoding: DecodingSettings, abandon_loops: bool
    ) -> Search:
        return partial(self._translator.search, self._direction(route), decoding, abandon_loops)

    def _vocabulary_size(self, way: Direction, target: bool) -> int:
        return len(self._translator.writes if target else self._translator.reads)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise StepError("A model in CTranslate2's format can only translate.")

    predict = scorer = save = _refuse
