"""An n-gram model over a backbone's subwords, as a scorer."""

import functools
import itertools
from collections.abc import Iterable

import torch
from torch import Tensor

from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.device_ngrams import DeviceNgrams
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.ngram.perplexity import batches
from damt_bench.methods.engines.ngram.subwords import SubwordModel


def subword_model(
    backbone: Backbone, route: Route, lines: Iterable[str], order: int
) -> SubwordModel:
    """Estimate an n-gram model of target-language lines, over the backbone's own tokens."""
    reader, writer = backbone.tokenisers(route)
    scorer = backbone.scorer(route)
    with torch.inference_mode():
        # A model may score more tokens than its tokeniser has, so ask it.
        scorer.start(reader.encode(["."]))
        size = scorer.step(None).log_probabilities.shape[1]
    sentences = itertools.chain.from_iterable(map(writer.encode, batches(lines)))
    return SubwordModel.estimate(sentences, size, scorer.end, order)


class _HostNgrams:
    """The compiled queries, on tensors."""

    def __init__(self, model: SubwordModel) -> None:
        self._model = model

    def start(self, count: int) -> Tensor:
        return torch.from_numpy(self._model.start(count))

    def advance(self, states: Tensor, tokens: Tensor) -> Tensor:
        return torch.from_numpy(self._model.advance(states.numpy(), tokens.numpy()))

    def log_probabilities(self, states: Tensor) -> Tensor:
        return torch.from_numpy(self._model.log_probabilities(states.numpy()))


@functools.lru_cache(maxsize=1)  # Each batch has its own scorer.
def _ngrams_on(model: SubwordModel, device: torch.device) -> _HostNgrams | DeviceNgrams:
    return _HostNgrams(model) if device.type == "cpu" else DeviceNgrams(model, device)


class NgramScorer:
    """An n-gram model as a scorer. It reads no source, and has no hidden state."""

    def __init__(self, model: SubwordModel, device: torch.device) -> None:
        self._ngrams, self.end = _ngrams_on(model, device), model.end

    def start(self, sources: Sentences) -> None:
        self._states = self._ngrams.start(len(sources))

    def step(self, previous: Tensor | None) -> Scores:
        if previous is not None:
            self._states = self._ngrams.advance(self._states, previous)
        scores = self._ngrams.log_probabilities(self._states)
        return Scores(scores, scores[:, :0])

    def reorder(self, rows: Tensor) -> None:
        self._states = self._states[rows]
