"""All that search sees of a model."""

from typing import NamedTuple, Protocol

from torch import Tensor

from damt_bench.methods.engines.neural.sentences import Sentences


class Scores(NamedTuple):
    """What a scorer gives for the next token of each output."""

    log_probabilities: Tensor
    """Rows by vocabulary, float32. The caller may overwrite it."""
    hidden: Tensor
    """Rows by width: the state that the prediction was made from."""


class Scorer(Protocol):
    """Next-token scores for a batch of growing outputs. One scorer serves one batch at a time."""

    @property
    def end(self) -> int:
        """The token that ends an output."""

    def start(self, sources: Sentences) -> None:
        """Begin with one empty output for each source."""

    def step(self, previous: Tensor | None) -> Scores:
        """Append a token to each output (None at first), and score the next."""

    def reorder(self, rows: Tensor) -> None:
        """Carry on with these rows, which may repeat or leave some out."""
