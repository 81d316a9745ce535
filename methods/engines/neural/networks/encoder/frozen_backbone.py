"""A small model above a frozen encoder, as a backbone."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor

from damt_bench.base.models.hardware import autocast, to_device
from damt_bench.methods.engines.neural.backbone import Prediction
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.decoding.line_translation import Search
from damt_bench.methods.engines.neural.decoding.search import greedy_search
from damt_bench.methods.engines.neural.networks.encoder.frozen_encoder import FrozenEncoder
from damt_bench.methods.engines.neural.networks.encoder.frozen_network import FrozenTransformer
from damt_bench.methods.engines.neural.networks.encoder.state_cache import StateCache
from damt_bench.methods.engines.neural.networks.transformer.transformer_backbone import (
    TransformerBackbone,
)
from damt_bench.methods.engines.neural.networks.transformer.transformer_scorer import (
    TransformerScorer,
)
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings, ModelSettings
from damt_bench.methods.engines.neural.scorer import Scorer, Scores
from damt_bench.methods.engines.neural.sentences import Integers, Sentences

_LOSS_PIECES = 3072
_PIECES_STEP = 1024  # In bf16 each new shape of product is compiled, so sizes are rounded up.
_FIRST_KEPT_SHARE, _LATER_KEPT_SHARE = 0.5, 0.1


class FrozenBackbone(TransformerBackbone):
    model: FrozenTransformer

    def __init__(
        self, frozen: FrozenEncoder, shape: ModelSettings, languages: Sequence[str]
    ) -> None:
        model = FrozenTransformer(frozen, shape, languages)
        super().__init__(frozen.vocabulary, shape, languages, model)
        # These two are known during a training, for each of its languages.
        self._by_prior: dict[str, Integers] = {}
        self._pieces_seen: dict[str, int] = {}

    @property
    def _start(self) -> int:
        return self.model.frozen.vocabulary.start

    def expect_text(self, corpora: Sequence[tuple[str, Sentences]]) -> None:
        """Move each language's prior to the frequencies of the pieces in its corpora."""
        model = self.model
        prior = model.prior.detach().to("cpu", copy=True)
        guesses = model.frozen.prior.cpu()
        for language, row, guess in zip(model.languages, prior, guesses, strict=True):
            shares = [self._shares(text) for code, text in corpora if code == language and text]
            if not shares:
                continue
            counted = torch.from_numpy(np.mean(shares, 0))
            if model.prior.requires_grad:
                kept = _FIRST_KEPT_SHARE if torch.equal(row, guess) else _LATER_KEPT_SHARE
                row[:] = ((1 - kept) * counted + kept * row.exp()).log()
            self._by_prior[language] = np.argsort(-(counted + row.exp()).numpy(), kind="stable")
            self._pieces_seen[language] = int(counted.count_nonzero())
        with torch.no_grad():
            if model.prior.requires_grad:
                model.prior.copy_(prior)
        if self.device.type == "cpu":
            model.cache = StateCache(model.frozen, (text for _, text in corpora))

    def _shares(self, text: Sentences) -> np.ndarray:
        counts = np.bincount(text.tokens, minlength=len(self.vocabulary))
        counts[self.vocabulary.end] += len(text)
        return np.asarray(counts / counts.sum())

    def _shortlist(self, language: str, needed: Integers, count: int) -> Integers:
        """Return the needed pieces and the language's likeliest others, in order."""
        needed = np.unique(needed)
        count = _PIECES_STEP * math.ceil(max(count, 1.25 * len(needed)) / _PIECES_STEP)
        likeliest = self._by_prior[language][:count]
        others = likeliest[~np.isin(likeliest, needed, kind="table")]
        return np.sort(np.concatenate([needed, others])[:count])

    def predict_for_loss(self, batch: Batch) -> Prediction:
        """Score a shortlist. That is faster, and does not teach the model to avoid rare pieces."""
        route = batch.route
        if route.target not in self._by_prior:
            return self.predict(batch)
        hidden, labels = self._states_and_labels(batch)
        needed = np.concatenate([labels, batch.source.tokens])
        pieces = self._shortlist(route.target, needed, _LOSS_PIECES)
        logits = self.model.output_layer(route, to_device(pieces, self.device))(hidden)
        return self._prediction(logits, hidden, np.searchsorted(pieces, labels))

    def scorer(self, route: Route) -> Scorer:
        return TransformerScorer(self.model, route, self.vocabulary.end, self._lay_out_source)

    def faster_search(
        self, route: Route, decoding: DecodingSettings, abandon_loops: bool
    ) -> Search | None:
        """Back-translation during training searches only the pieces of the training's text."""
        if not abandon_loops or decoding.beam > 1 or decoding.temperature:
            return None
        if route.target not in self._pieces_seen:
            return None

        def search(sources: Sentences, limits: Integers, least: Integers) -> Sentences:
            needed = np.append(sources.tokens, [self._start, self.vocabulary.end])
            pieces = self._shortlist(route.target, needed, self._pieces_seen[route.target])
            with torch.inference_mode(), autocast(self.device, decoding.precision):
                scorer = _ShortlistScorer(self, route, to_device(pieces, self.device))
                found = greedy_search(scorer, sources, limits, abandon_loops=True, least=least)
            return Sentences(pieces[found.tokens], found.offsets)

        return search

    def _save_fixed_part(self, folder: Path) -> None:
        self.model.frozen.save(folder)

    @classmethod
    def _on_fixed_part(cls, folder: Path, shape: ModelSettings, languages: Sequence[str]) -> Self:
        return cls(FrozenEncoder.load(folder), shape, languages)


class _ShortlistScorer(TransformerScorer):
    """Its tokens are places in a shortlist that begins as the vocabulary does."""

    def __init__(self, backbone: FrozenBackbone, route: Route, pieces: Tensor) -> None:
        super().__init__(backbone.model, route, backbone.vocabulary.end, backbone._lay_out_source)
        self._pieces, self._output_layer = pieces, backbone.model.output_layer(route, pieces)

    def step(self, previous: Tensor | None) -> Scores:
        return super().step(None if previous is None else self._pieces[previous])
