"""The attention RNN and its vocabulary, as a backbone."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from torch import Tensor, nn

from damt_bench.base.models.hardware import autocast, to_device
from damt_bench.methods.engines.neural.backbone import Backbone, Prediction
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.networks.recurrent.rnn_network import EncodedSource, Network
from damt_bench.methods.engines.neural.neural_settings import ModelSettings
from damt_bench.methods.engines.neural.scorer import Scorer, Scores
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.methods.engines.neural.tokeniser import Tokeniser


class RecurrentBackbone(Backbone):
    """The attention RNN. It works in float32, since rounding would add up along the recurrence."""

    def __init__(
        self, vocabulary: SubwordVocabulary, shape: ModelSettings, languages: Sequence[str]
    ) -> None:
        super().__init__()
        self.vocabulary, self.shape, self.languages = vocabulary, shape, list(languages)
        self.network = Network(len(vocabulary), len(languages), shape.width, shape.dropout)

    @property
    def shares_threads(self) -> bool:
        return not (self.training and self.shape.dropout)

    def tokenisers(self, route: Route) -> tuple[Tokeniser, Tokeniser]:
        return self.vocabulary, self.vocabulary

    def predict(self, batch: Batch) -> Prediction:
        network, end = self.network, [self.vocabulary.end]
        targets = batch.target.framed(before=end)
        with autocast(self.device, "fp32"):
            source, state = self.encode(batch.source, batch.route.source)
            embedded, steps = self._embed(targets, batch.route.target), []
            for token in embedded.unbind(1):
                state, context = network.advance(token, state, source)
                steps.append((token, state, context))
            asked = to_device(targets.positions * len(targets) + targets.rows, self.device)
            hidden = network.hidden(
                *(torch.cat(parts)[asked] for parts in zip(*steps, strict=True))
            )
            logits = network.logits(hidden)
        return Prediction(
            logits, hidden, to_device(batch.target.framed(after=end).tokens, self.device)
        )

    def encode(self, sentences: Sentences, language: str) -> tuple[EncodedSource, Tensor]:
        ended = sentences.framed(after=[self.vocabulary.end])
        return self.network.encode(self._embed(ended, language), torch.from_numpy(ended.lengths))

    def _embed(self, sentences: Sentences, language: str) -> Tensor:
        tokens = to_device(sentences.padded(self.vocabulary.end), self.device)
        return self.network.embed(tokens, self.languages.index(language))

    def scorer(self, route: Route) -> Scorer:
        return _RecurrentScorer(self, route)

    def layer_ends(self) -> list[tuple[nn.Module, int]]:
        return [(self.network.readout, self.shape.width)]

    def hidden_matrices(self) -> list[Tensor]:
        cells = (part for part in self.modules() if isinstance(part, nn.GRU | nn.GRUCell))
        recurrent = [weight for cell in cells for weight in cell.parameters() if weight.ndim == 2]
        return [*super().hidden_matrices(), *recurrent]

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder)
        shape = self.shape.model_dump(include={"width", "dropout"})
        description = {"shape": shape, "languages": self.languages}
        (folder / "rnn.json").write_text(json.dumps(description, indent=2), "utf-8")
        # On a GPU the encoder's weights share one buffer, which safetensors refuses.
        weights = {name: weight.clone() for name, weight in self.network.state_dict().items()}
        safetensors.torch.save_file(weights, folder / "weights.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = json.loads((folder / "rnn.json").read_bytes())
        shape = ModelSettings(**description["shape"], heads=1)
        with torch.random.fork_rng(devices=[]):
            backbone = cls(SubwordVocabulary.load(folder), shape, description["languages"])
        backbone.network.load_state_dict(
            safetensors.torch.load_file(folder / "weights.safetensors")
        )
        return backbone.eval()


class _RecurrentScorer:
    def __init__(self, backbone: RecurrentBackbone, route: Route) -> None:
        self._backbone, self._route, self.end = backbone, route, backbone.vocabulary.end
        self._language, self._device = backbone.languages.index(route.target), backbone.device

    def start(self, sources: Sentences) -> None:
        with autocast(self._device, "fp32"):
            self._source, self._state = self._backbone.encode(sources, self._route.source)

    def step(self, previous: Tensor | None) -> Scores:
        network = self._backbone.network
        if previous is None:
            previous = torch.full((len(self._state),), self.end, device=self._device)
        with autocast(self._device, "fp32"):
            token = network.embed(previous, self._language)
            self._state, context = network.advance(token, self._state, self._source)
            hidden = network.hidden(token, self._state, context)
            return Scores(network.logits(hidden).log_softmax(-1), hidden)

    def reorder(self, rows: Tensor) -> None:
        self._source, self._state = self._source.take(rows), self._state[rows]
