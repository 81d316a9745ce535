"""All that the trainer sees of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.decoding.generation import Generated, search_lines
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.tokeniser import Tokeniser


class Prediction(NamedTuple):
    """One row for each target token and each sentence's end, in order, with no padding."""

    logits: Tensor
    hidden: Tensor
    labels: Tensor


class Backbone(nn.Module, ABC):
    """A trainable translator. It adds its own start, end and language tokens to sentences."""

    max_tokens: int = 500
    """The longest sentence that it reads or writes."""
    formats: tuple[str, ...] = ()
    """Other programs' formats that it can be exported in. The first is its default."""
    length_pool: int = 16
    """How many batches are sorted together by length. 1 where padding costs nothing."""

    @abstractmethod
    def tokenisers(self, route: Route) -> tuple[Tokeniser, Tokeniser]:
        """For the source side and the target side."""

    @abstractmethod
    def predict(self, batch: Batch) -> Prediction:
        """Score the batch's targets, each token given those before it."""

    @abstractmethod
    def scorer(self, route: Route) -> Scorer:
        """A new scorer over the current weights."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...

    def generate(
        self,
        route: Route,
        lines: Sequence[str],
        decoding: DecodingSettings,
        *,
        seed: int = 0,
        progress: Callable[[int, int], None] | None = None,
        abandon_loops: bool = False,
    ) -> Generated:
        """N lines give N, blank for blank. A faster engine may stand in by overriding this."""
        return search_lines(
            self, route, lines, decoding, seed=seed, progress=progress, abandon_loops=abandon_loops
        )

    def add_route_vectors(self) -> None:
        """A vector for each domain and task, where its family meets the need `route-vectors`."""
        raise NotImplementedError

    def export(self, form: str, route: Route, decoding: DecodingSettings, folder: Path) -> None:
        """Write the model of one direction in one of its `formats`."""
        raise NotImplementedError

    @property
    def shares_threads(self) -> bool:
        """Whether several threads may each run a batch at once, with repeatable results."""
        return False

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def hidden_matrices(self) -> list[Tensor]:
        """The weights that Muon suits: those of linear layers that are no embeddings."""
        tables = {id(part.weight) for part in self.modules() if isinstance(part, nn.Embedding)}
        linear = (part for part in self.modules() if isinstance(part, nn.Linear))
        return [part.weight for part in linear if id(part.weight) not in tables]
