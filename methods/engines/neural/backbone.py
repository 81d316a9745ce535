"""All that the trainer sees of a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from damt_bench.base.context import StepError
from damt_bench.base.corpus import Text
from damt_bench.base.segments import Segment
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.decoding.generation import search_lines
from damt_bench.methods.engines.neural.decoding.line_translation import Generated, Search
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import Tokeniser


class Prediction(NamedTuple):
    """A model's scores for known targets, with a row for each token and each sentence's end."""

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
    is_modified: bool = False
    """Whether a modifier has added parameters or hooks, which only the plain path runs."""
    replay: Any = None
    """For a modified backbone, the stored value from which it is built again."""

    @abstractmethod
    def tokenisers(self, route: Route) -> tuple[Tokeniser, Tokeniser]:
        """Return the tokenisers of the source side and of the target side."""

    @abstractmethod
    def predict(self, batch: Batch) -> Prediction:
        """Score the batch's targets, each token given those before it."""

    @abstractmethod
    def scorer(self, route: Route) -> Scorer:
        """Return a new scorer over the current weights."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...

    def generate(
        self,
        route: Route,
        lines: Sequence[str | Segment],
        decoding: DecodingSettings,
        *,
        seed: int = 0,
        progress: Callable[[int, int], None] | None = None,
        abandon_loops: bool = False,
    ) -> Generated:
        """Return one translation for each line, and a blank one for a blank line."""
        return search_lines(
            self, route, lines, decoding, seed=seed, progress=progress, abandon_loops=abandon_loops
        )

    def faster_search(
        self, route: Route, decoding: DecodingSettings, abandon_loops: bool
    ) -> Search | None:
        """Return another engine's search over these weights, if it can follow the settings."""
        return None

    def missing_characters(self, text: Text) -> set[str]:
        """Return the characters of this text that it lacks and `add_characters` could add."""
        return set()

    @property
    def added_characters(self) -> str:
        return ""

    def add_characters(self, characters: Iterable[str]) -> None:
        """Add a token for each character, always with the same first weights. Ids may change."""

    def share_vocabulary(self, others: Sequence["Backbone"]) -> None:
        """Make models that were adapted from one checkpoint number their tokens alike."""

    def freeze_embeddings(self, learning_rate: float) -> None:
        """Stop training the embeddings. Rows of added characters go on, scaled to this rate."""
        for part in self.modules():
            if isinstance(part, nn.Embedding) and isinstance(part.weight, nn.Parameter):
                part.weight.requires_grad_(False)

    def expect_text(self, corpora: Sequence[tuple[str, Sentences]]) -> None:
        """Take note of the text that a training will read, each corpus with its language."""

    def narrow_output(self, corpora: Iterable[Sentences]) -> None:
        """From now on, `predict_for_loss` need only score the tokens of these corpora."""

    def predict_for_loss(self, batch: Batch) -> Prediction:
        """Predict for the loss. Labels are then columns of the logits, and may not be tokens."""
        return self.predict(batch)

    def layer_ends(self) -> list[tuple[nn.Module, int]]:
        """Return, for each layer, a module whose output ends that layer, and the output's width.

        A forward hook on such a module runs in training and in search.
        """
        raise StepError(f"{type(self).__name__} does not say where its layers end.")

    def add_route_vectors(self) -> None:
        """Add a vector for each domain and task. Only some families support `route-vectors`."""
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
        """Return the weights that Muon suits: those of linear layers that are not embeddings."""
        tables = {id(part.weight) for part in self.modules() if isinstance(part, nn.Embedding)}
        linear = (part for part in self.modules() if isinstance(part, nn.Linear))
        return [part.weight for part in linear if id(part.weight) not in tables]
