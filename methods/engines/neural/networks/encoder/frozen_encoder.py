"""The first layers of a checkpoint, which no training changes."""

import copy
import json
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from damt_bench.base.files import link_or_copy
from damt_bench.base.models.hardware import autocast, threads_for
from damt_bench.base.options import Precision
from damt_bench.methods.engines.neural.networks.encoder.encoder_vocabulary import (
    PIECES_FILE,
    EncoderVocabulary,
)
from damt_bench.methods.engines.neural.networks.encoder.int8_linear import Int8Linear, has_int8
from damt_bench.methods.engines.neural.networks.transformer.attention import Layout, attend
from damt_bench.methods.engines.neural.networks.transformer.transformer_network import Stack
from damt_bench.methods.engines.neural.neural_settings import ModelSettings
from damt_bench.methods.engines.neural.sentences import Sentences

_SHAPE_FILE, _WEIGHTS_FILE = "frozen.json", "frozen.safetensors"
_FILES = (_SHAPE_FILE, _WEIGHTS_FILE, PIECES_FILE)
_CHUNK_PIECES = 512
_STATE_WEIGHT = 1.3  # States find a piece's translation better than embeddings do.
_WHITENING = 0.25  # At 0.5 all components would have equal variance.


class FrozenEncoder(nn.Module):
    """It gives features of each source token, and puts tokens and pieces in one vector space.

    In that space a token lies near the pieces that translate it.
    """

    centre: Tensor
    projection: Tensor
    vectors: Tensor
    """Pieces by `width`, each of length 1."""
    prior: Tensor
    """Languages by pieces: a guess at each piece's log probability, before any training."""

    def __init__(
        self, vocabulary: EncoderVocabulary, shape: ModelSettings, width: int, languages: int
    ) -> None:
        """`shape` is the checkpoint's, and `width` that of the model above it."""
        super().__init__()
        self.vocabulary, self.shape = vocabulary, shape
        self.embedding = nn.Embedding(len(vocabulary), shape.width)
        self.stack = Stack(shape, 1, decoder=False)
        self.register_buffer("centre", torch.zeros(2 * shape.width))
        self.register_buffer("projection", torch.zeros(width, 2 * shape.width))
        self.register_buffer("vectors", torch.zeros(len(vocabulary), width))
        self.register_buffer("prior", torch.zeros(languages, len(vocabulary)))
        self.requires_grad_(False).eval()
        self._in_int8: list[Stack] = []  # In a list, it is no part of what is saved.
        self._loaded_from: dict[Path, tuple[int, int] | None] = {}

    def states(self, source: Layout) -> Tensor:
        """Return the output of the last frozen layer."""
        attends = [partial(attend, asking=source, asked=source, causal=False)]
        embedded, stack = self.embedding(source.tokens), self._stack_on(source.device)
        return stack.forward(embedded, source.positions, 0, attends * len(stack.layers))

    def _stack_on(self, device: torch.device) -> Stack:
        if not (self.shape.frozen_int8 and has_int8(device)):
            return self.stack
        if not self._in_int8:
            stack = copy.deepcopy(self.stack)
            for layer in stack.layers:
                for name, part in list(layer.named_children()):
                    if isinstance(part, nn.Linear):
                        setattr(layer, name, Int8Linear(part))
            self._in_int8[:] = [stack]
        return self._in_int8[0]

    def features(self, states: Tensor, tokens: Tensor) -> Tensor:
        """Return each token's state beside its embedding, both normed and centred."""
        parts = [torch.layer_norm(x, x.shape[1:]) for x in (states.float(), self.embedding(tokens))]
        return torch.cat(parts, 1).sub_(self.centre)

    def vectors_of(self, features: Tensor) -> Tensor:
        return functional.normalize(functional.linear(features, self.projection).float())

    def fit_vectors(self, precision: Precision) -> None:
        """Make the space from the principal components of the features of each piece alone."""
        vocabulary, device = self.vocabulary, self.centre.device

        def features_alone(first: int) -> Tensor:
            tokens = np.arange(first, min(first + _CHUNK_PIECES, len(vocabulary)))
            pieces = Sentences(tokens, np.arange(len(tokens) + 1))
            with autocast(device, precision):
                source = Layout(pieces.framed([vocabulary.start], [vocabulary.end]), device)
                middles = slice(1, 3 * len(tokens), 3)
                return self.features(self.states(source)[middles], source.tokens[middles])

        with threads_for(device, shares_threads=True) as threads:
            firsts = range(0, len(vocabulary), _CHUNK_PIECES)
            features = torch.cat(list(threads.map(features_alone, firsts)))
            self.centre = features.mean(0)
            features -= self.centre
            weights = torch.tensor([_STATE_WEIGHT, 1]).repeat_interleave(self.shape.width)
            covariance = features.T @ features / len(features) * weights.outer(weights)
            variances, directions = torch.linalg.eigh(covariance)
            scales = variances.clamp(min=1e-6) ** -_WHITENING
            components = (directions * scales).T[-len(self.projection) :] * weights
            self.projection[: len(components)] = components
            self.vectors = self.vectors_of(features)

    def save(self, folder: Path) -> None:
        """Link the files that it was loaded from, if it can, so that all models share them."""
        files = self._loaded_from
        if files and all(_identity(path) == identity for path, identity in files.items()):
            for path in files:
                link_or_copy(path, folder / path.name)
            return
        self.vocabulary.save(folder)
        (folder / _SHAPE_FILE).write_text(self.shape.model_dump_json(indent=2), "utf-8")
        safetensors.torch.save_file(self.state_dict(), folder / _WEIGHTS_FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        vocabulary = EncoderVocabulary.load(folder)
        shape = ModelSettings(**json.loads((folder / _SHAPE_FILE).read_bytes()))
        weights = safetensors.torch.load_file(folder / _WEIGHTS_FILE)
        with torch.random.fork_rng(devices=[]):
            encoder = cls(vocabulary, shape, len(weights["projection"]), len(weights["prior"]))
        encoder.load_state_dict(weights)
        encoder._loaded_from = {folder / name: _identity(folder / name) for name in _FILES}
        return encoder


def _identity(path: Path) -> tuple[int, int] | None:
    """Return what changes when a file is replaced or rewritten, or None if it is gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns
