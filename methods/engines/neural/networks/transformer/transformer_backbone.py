"""The shared Transformer and its vocabulary, as a backbone."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from damt_bench.base.models.hardware import to_device, zero_padded
from damt_bench.methods.engines.neural.backbone import Backbone, Prediction
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.networks.transformer.attention import Layout
from damt_bench.methods.engines.neural.networks.transformer.compiled_scorer import (
    CompiledScorer,
    suits,
)
from damt_bench.methods.engines.neural.networks.transformer.layers import Memory
from damt_bench.methods.engines.neural.networks.transformer.transformer_network import Transformer
from damt_bench.methods.engines.neural.networks.transformer.transformer_scorer import (
    TransformerScorer,
)
from damt_bench.methods.engines.neural.neural_settings import ModelSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.sentences import Integers, Sentences
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.methods.engines.neural.tokeniser import StoredTokeniser, Tokeniser


class TransformerBackbone(Backbone):
    length_pool = 1
    vocabulary_type: ClassVar[type[StoredTokeniser]] = SubwordVocabulary

    def __init__(
        self,
        vocabulary: StoredTokeniser,
        shape: ModelSettings,
        languages: Sequence[str],
        model: Transformer | None = None,
    ) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.model = model or Transformer(shape, len(vocabulary), languages)

    @property
    def shares_threads(self) -> bool:
        # Dropout draws from one generator, which threads would race for.
        shape = self.model.shape
        return not (self.training and (shape.dropout or shape.attention_dropout))

    def tokenisers(self, route: Route) -> tuple[Tokeniser, Tokeniser]:
        return self.vocabulary, self.vocabulary

    def predict(self, batch: Batch) -> Prediction:
        hidden, labels = self._states_and_labels(batch)
        logits = self.model.output_layer(batch.route)(hidden)
        return self._prediction(logits, hidden, labels)

    def _states_and_labels(self, batch: Batch) -> tuple[Tensor, Integers]:
        """Return the states that predict the labels. Rows of filler may follow them."""
        route, end = batch.route, [self.vocabulary.end]
        if route.task == "masked":
            # The encoder alone predicts each target token that is not negative, in its place.
            labels = batch.target.framed([-1], [-1]).tokens
            asked = np.flatnonzero(labels >= 0)
            states = self.model.encode(self._lay_out_source(batch.source), route)
            return states[zero_padded(to_device(asked, self.device))], labels[asked]
        target, memories = Layout(batch.target.framed(before=end), self.device), None
        if route.task != "causal":
            source = self._lay_out_source(batch.source)
            to_source = self.model.attention(target, source)
            remembered = self.model.remember(source, route)
            memories = [Memory(keys, values, to_source) for keys, values in remembered]
        layers = self.model.shape.decoder_layers
        attends = [self.model.attention(target, target, causal=True)] * layers
        hidden = self.model.decode(target.tokens, target.positions, route, attends, memories)
        return hidden, batch.target.framed(after=end).tokens

    def _prediction(self, logits: Tensor, hidden: Tensor, labels: Integers) -> Prediction:
        if len(hidden) > len(labels):
            logits, hidden = logits[: len(labels)], hidden[: len(labels)]
        return Prediction(logits, hidden, to_device(labels, self.device))

    def layer_ends(self) -> list[tuple[nn.Module, int]]:
        layers = (*self.model.encoder.layers, *self.model.decoder.layers)
        return [(layer, self.model.shape.width) for layer in layers]

    def add_route_vectors(self) -> None:
        self.model.add_route_vectors()

    def scorer(self, route: Route) -> Scorer:
        is_plain = not self.is_modified and suits(self.model, self.device)
        kind = CompiledScorer if is_plain else TransformerScorer
        return kind(self.model, route, self.vocabulary.end, self._lay_out_source)

    def _lay_out_source(self, sentences: Sentences) -> Layout:
        return Layout(sentences.framed([self._start], [self.vocabulary.end]), self.device)

    @property
    def _start(self) -> int:
        """The token before each source."""
        return self.vocabulary.end

    def save(self, folder: Path) -> None:
        self._save_fixed_part(folder)
        description = {"shape": self.model.shape.model_dump(), "languages": self.model.languages}
        (folder / "transformer.json").write_text(json.dumps(description, indent=2), "utf-8")
        safetensors.torch.save_file(self.model.state_dict(), folder / "weights.safetensors")

    def _save_fixed_part(self, folder: Path) -> None:
        self.vocabulary.save(folder)

    @classmethod
    def _on_fixed_part(cls, folder: Path, shape: ModelSettings, languages: Sequence[str]) -> Self:
        """Return a model with random weights, on the part that no training changes."""
        return cls(cls.vocabulary_type.load(folder), shape, languages)

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = json.loads((folder / "transformer.json").read_bytes())
        shape = ModelSettings(**description["shape"])
        with torch.random.fork_rng(devices=[]):
            backbone = cls._on_fixed_part(folder, shape, description["languages"])
        weights = safetensors.torch.load_file(folder / "weights.safetensors")
        if "route_vectors" in weights:
            backbone.model.add_route_vectors()
        backbone.model.load_state_dict(weights)
        return backbone.eval()
