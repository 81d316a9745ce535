"""One Transformer for both directions, with a language embedding added to each token."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import get_args

import torch
from torch import Tensor, nn
from torch.nn import functional

from damt_bench.methods.engines.neural.batches import Domain, Route
from damt_bench.methods.engines.neural.networks.transformer.attention import Layout, attend
from damt_bench.methods.engines.neural.networks.transformer.layers import (
    Attend,
    Layer,
    Memory,
    make_norm,
)
from damt_bench.methods.engines.neural.neural_settings import ModelSettings

POSITIONS = 512


def _waves(width: int, longest: float) -> Tensor:
    """Return a table of positions by `width / 2` by (cosine, sine)."""
    angles = torch.arange(POSITIONS)[:, None] * longest ** -(torch.arange(0, width, 2) / width)
    return torch.stack([angles.cos(), angles.sin()], -1)


class Stack(nn.Module):
    """The encoder or the decoder, without the token embeddings that they share."""

    waves: Tensor
    rotations: Tensor

    def __init__(self, shape: ModelSettings, languages: int, decoder: bool) -> None:
        super().__init__()
        self.shape = shape
        self.languages = nn.Embedding(languages, shape.width)
        nn.init.normal_(self.languages.weight, std=0.1 * shape.width**-0.5)
        if shape.style == "xlm":
            self.positions = nn.Embedding(POSITIONS, shape.width)
            nn.init.normal_(self.positions.weight, std=shape.width**-0.5)
        else:
            rotations = _waves(shape.width // shape.heads, 1000.0)[:, None]
            self.register_buffer("waves", _waves(shape.width, 1e4).flatten(1), persistent=False)
            self.register_buffer("rotations", rotations, persistent=False)
        depth = shape.decoder_layers if decoder else shape.encoder_layers
        self.layers = nn.ModuleList(Layer(shape, decoder) for _ in range(depth))
        self.norm = make_norm(shape)  # After the embeddings in XLM, else after the last layer.

    def forward(
        self,
        embedded: Tensor,
        positions: Tensor,
        language: int,
        attends: Sequence[Attend],
        memories: Sequence[Memory] | None = None,
        shifts: Tensor | None = None,
    ) -> Tensor:
        states, turns = embedded + self.languages.weight[language], None
        if self.shape.style == "xlm":
            states = self.norm(states + self.positions(positions))
        else:
            states = torch.add(self.waves[positions], states, alpha=self.shape.width**0.5)
            turns = torch.view_as_complex(self.rotations[positions])
        if self.shape.dropout:
            states = functional.dropout(states, self.shape.dropout, self.training)
        if shifts is not None:
            states = states + shifts[0]
        for depth, layer in enumerate(self.layers):
            states = layer(states, turns, attends[depth], memories[depth] if memories else None)
            if shifts is not None:
                states = states + shifts[depth + 1]
        return states if self.shape.style == "xlm" else self.norm.forward(states)


class Transformer(nn.Module):
    """The model of Jin et al. 2020. The output layer is the token embedding."""

    def __init__(self, shape: ModelSettings, pieces: int, languages: Sequence[str]) -> None:
        super().__init__()
        self.shape, self.languages = shape, list(languages)
        self.embedding = nn.Embedding(pieces, shape.width)
        nn.init.normal_(self.embedding.weight, std=shape.width**-0.5)
        self.output_bias = nn.Parameter(torch.zeros(pieces)) if shape.style == "xlm" else None
        self.encoder = Stack(shape, len(languages), decoder=False)
        self.decoder = Stack(shape, len(languages), decoder=True)
        self.route_vectors: nn.Parameter | None = None

    def add_route_vectors(self) -> None:
        """Give the encoder's input and each of its layers a vector for each domain and task."""
        if self.route_vectors is None:
            size = (2, 2, self.shape.encoder_layers + 1, self.shape.width)
            self.route_vectors = nn.Parameter(self.embedding.weight.new_zeros(size))

    def attention(self, asking: Layout, asked: Layout, causal: bool = False) -> Attend:
        dropout = self.shape.attention_dropout if self.training else 0.0
        return partial(attend, asking=asking, asked=asked, causal=causal, dropout=dropout)

    def source_language(self, route: Route) -> int:
        return self.languages.index(route.source)

    def encode(self, source: Layout, route: Route) -> Tensor:
        return self.run_encoder(self.embedding(source.tokens), source, route)

    def run_encoder(self, embedded: Tensor, source: Layout, route: Route) -> Tensor:
        shifts = None
        if self.route_vectors is not None:
            domains, tasks = self.route_vectors
            domain = get_args(Domain).index(route.domain)
            shifts = domains[domain] + tasks[int(route.task != "translate")]
        attends = [self.attention(source, source)]
        return self.encoder.forward(
            embedded,
            source.positions,
            self.source_language(route),
            attends * self.shape.encoder_layers,
            shifts=shifts,
        )

    def remember(self, source: Layout, route: Route) -> list[tuple[Tensor, Tensor]]:
        """Return the source's keys and values for each decoder layer."""
        return self.keys_and_values(self.encode(source, route), source)

    def keys_and_values(self, encoded: Tensor, source: Layout) -> list[tuple[Tensor, Tensor]]:
        places = torch.arange(len(encoded), device=encoded.device)
        previous = places - source.positions.clamp(max=1)
        layers = (layer for layer in self.decoder.layers if isinstance(layer, Layer))
        return [layer.remember(encoded, previous) for layer in layers]

    def decode(
        self,
        tokens: Tensor,
        positions: Tensor,
        route: Route,
        attends: Sequence[Attend],
        memories: Sequence[Memory] | None,
    ) -> Tensor:
        """Return the states that predict the token after each of these."""
        language = self.languages.index(route.target)
        return self.decoder.forward(self.embedding(tokens), positions, language, attends, memories)

    def output_layer(self, route: Route) -> Callable[[Tensor], Tensor]:
        """Return the function from states to logits, for the current weights."""
        table, bias = self.embedding.weight, self.output_bias
        return lambda states: functional.linear(states, table, bias)
