"""An n-gram model over a backbone's subwords, as a scorer."""

import itertools
from collections.abc import Iterable

import torch
from torch import Tensor

from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.hardware import to_device
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.ngram.perplexity import batches
from damt_bench.methods.engines.ngram.subwords import SubwordModel


def subword_model(
    backbone: Backbone, route: Route, lines: Iterable[str], order: int
) -> SubwordModel:
    """A model of target-language lines, over all the tokens that the backbone scores."""
    reader, writer = backbone.tokenisers(route)
    scorer = backbone.scorer(route)
    with torch.inference_mode():
        # A model may score more tokens than its tokeniser has, so ask it.
        scorer.start(reader.encode(["."]))
        size = scorer.step(None).log_probabilities.shape[1]
    sentences = itertools.chain.from_iterable(map(writer.encode, batches(lines)))
    return SubwordModel.estimate(sentences, size, scorer.end, order)


class NgramScorer:
    """It reads no source, and has no hidden state."""

    def __init__(self, model: SubwordModel, device: torch.device) -> None:
        self._model, self._device, self.end = model, device, model.end

    def start(self, sources: Sentences) -> None:
        self._states = self._model.start(len(sources))

    def step(self, previous: Tensor | None) -> Scores:
        if previous is not None:
            self._states = self._model.advance(self._states, previous.cpu().numpy())
        scores = to_device(self._model.log_probabilities(self._states), self._device)
        return Scores(scores, scores[:, :0])

    def reorder(self, rows: Tensor) -> None:
        self._states = self._states[rows.cpu().numpy()]
