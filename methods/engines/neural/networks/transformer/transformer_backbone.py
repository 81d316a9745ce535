"""The shared Transformer and its vocabulary, as a backbone."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import safetensors.torch
import torch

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
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.methods.engines.neural.tokeniser import StoredTokeniser, Tokeniser


class TransformerBackbone(Backbone):
    length_pool = 1
    vocabulary_type: ClassVar[type[StoredTokeniser]] = SubwordVocabulary

    def __init__(
        self, vocabulary: StoredTokeniser, shape: ModelSettings, languages: Sequence[str]
    ) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.model = Transformer(shape, len(vocabulary), languages)

    @property
    def shares_threads(self) -> bool:
        # Dropout draws from one generator, which threads would race for.
        shape = self.model.shape
        return not (self.training and (shape.dropout or shape.attention_dropout))

    def tokenisers(self, route: Route) -> tuple[Tokeniser, Tokeniser]:
        return self.vocabulary, self.vocabulary

    def predict(self, batch: Batch) -> Prediction:
        route, end = batch.route, [self.vocabulary.end]
        if route.task == "masked":
            return self._predict_masked(batch)
        target, memories = Layout(batch.target.framed(before=end), self.device), None
        if route.task != "causal":
            source = self._lay_out_source(batch.source)
            to_source = self.model.attention(target, source)
            remembered = self.model.remember(source, route)
            memories = [Memory(keys, values, to_source) for keys, values in remembered]
        hidden = self.model.decode(target, route, memories)
        labels = to_device(batch.target.framed(after=end).tokens, self.device)
        return self._prediction(hidden, labels)

    def _predict_masked(self, batch: Batch) -> Prediction:
        """The encoder alone predicts each target token that is not negative, in its place."""
        labels = batch.target.framed([-1], [-1]).tokens
        asked = np.flatnonzero(labels >= 0)
        encoded = self.model.encode(self._lay_out_source(batch.source), batch.route)
        hidden = encoded[zero_padded(to_device(asked, self.device))]
        return self._prediction(hidden, to_device(labels[asked], self.device))

    def _prediction(self, hidden: torch.Tensor, labels: torch.Tensor) -> Prediction:
        logits = self.model.logits(hidden)
        if len(hidden) > len(labels):
            logits, hidden = logits[: len(labels)], hidden[: len(labels)]
        return Prediction(logits, hidden, labels)

    def add_route_vectors(self) -> None:
        self.model.add_route_vectors()

    def scorer(self, route: Route) -> Scorer:
        kind = CompiledScorer if suits(self.model, self.device) else TransformerScorer
        return kind(self.model, route, self.vocabulary.end, self._lay_out_source)

    def _lay_out_source(self, sentences: Sentences) -> Layout:
        end = [self.vocabulary.end]
        return Layout(sentences.framed(end, end), self.device)

    def save(self, folder: Path) -> None:
        self.vocabulary.save(folder)
        description = {"shape": self.model.shape.model_dump(), "languages": self.model.languages}
        (folder / "transformer.json").write_text(json.dumps(description, indent=2), "utf-8")
        safetensors.torch.save_file(self.model.state_dict(), folder / "weights.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = json.loads((folder / "transformer.json").read_bytes())
        shape = ModelSettings(**description["shape"])
        with torch.random.fork_rng(devices=[]):
            backbone = cls(cls.vocabulary_type.load(folder), shape, description["languages"])
        weights = safetensors.torch.load_file(folder / "weights.safetensors")
        if "route_vectors" in weights:
            backbone.model.add_route_vectors()
        backbone.model.load_state_dict(weights)
        return backbone.eval()
