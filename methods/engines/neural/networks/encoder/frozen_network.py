"""A small Transformer above a frozen encoder, with a pointer into the source.

A model that learns from few pairs writes only the pieces that it has seen as targets. Here the
output is a vector in the frozen encoder's space, and a pointer adds the vector of a source token
to it. That favours the token's translations and the token itself, whether seen before or not.
"""

from collections.abc import Callable, Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.networks.encoder.frozen_encoder import FrozenEncoder
from damt_bench.methods.engines.neural.networks.encoder.state_cache import StateCache
from damt_bench.methods.engines.neural.networks.transformer.attention import Layout
from damt_bench.methods.engines.neural.networks.transformer.layers import Attend, Memory
from damt_bench.methods.engines.neural.networks.transformer.transformer_network import Transformer
from damt_bench.methods.engines.neural.neural_settings import ModelSettings

# The vectors have length 1, so these turn cosines into logits.
_POINTER_SCALE = 15.0
_ORIGIN_SCALE = 20.0
_FOLLOWER_SCALE = 8.0
_GATE_SCALE = 0.25
_PRIOR_WEIGHT = 0.7
# A decoder that learns its few targets by heart writes fluent text that ignores the source. So in
# training the pointer alone predicts some tokens, and the decoder reads some only by their origin.
_POINTER_ONLY_SHARE = 0.25
_HIDDEN_SHARE = 0.3


class FrozenTransformer(Transformer):
    frozen: FrozenEncoder

    def __init__(
        self, frozen: FrozenEncoder, shape: ModelSettings, languages: Sequence[str]
    ) -> None:
        super().__init__(shape, len(frozen.vocabulary), languages)
        # It is no submodule, so that no optimiser, modifier or checkpoint sees its weights.
        vars(self)["frozen"] = frozen
        self.cache: StateCache | None = None
        width = shape.width
        self.embedding.weight.data.copy_(frozen.vectors)
        self.source_input = nn.Linear(len(frozen.centre), width, bias=False)
        self.origin = nn.Linear(2 * width, width, bias=False)
        self.pointer_query = nn.Linear(width, width, bias=False)
        self.pointer_key = nn.Linear(width, width, bias=False)
        self.gates = nn.Parameter(torch.zeros(2, width))
        self.output = nn.Linear(width, width, bias=False)
        self.prior = nn.Parameter(frozen.prior.clone())
        """Each language's log probability of each piece. It is counted, and has no gradient."""

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        self.frozen._apply(fn)  # type: ignore[no-untyped-call]
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        return self

    def _read(self, source: Layout, route: Route) -> tuple[Tensor, Tensor]:
        """Return the encoder's output, and each token's vector in its context."""
        frozen, tokens = self.frozen, source.tokens
        reader = self.cache if self.cache and tokens.is_cpu else frozen
        features = frozen.features(reader.states(source), tokens)
        vectors = frozen.vectors_of(features)
        learnt = self.embedding(tokens) - frozen.vectors[tokens]
        embedded = self.source_input(features) * self.shape.width**-0.5 + learnt
        return self.run_encoder(embedded, source, route), vectors

    def source_language(self, route: Route) -> int:
        """The encoder is not told the language, so that what it learns of one serves the other."""
        return 0

    def encode(self, source: Layout, route: Route) -> Tensor:
        return self.output.forward(self._read(source, route)[0])

    def remember(self, source: Layout, route: Route) -> list[tuple[Tensor, Tensor]]:
        """Return the keys and values of each decoder layer, of the origin, and of the pointer."""
        encoded, vectors = self._read(source, route)
        has_previous = (source.positions > 0)[:, None]
        following = (encoded * has_previous).roll(-1, 0)
        origins = self.origin(torch.cat([encoded, following], 1))
        keys = self.pointer_key(encoded).float() * self.shape.width**-0.5
        keys = keys + vectors.roll(1, 0) * has_previous
        return [
            *self.keys_and_values(encoded, source),
            (vectors[:, None], origins.float()[:, None]),
            (keys[:, None], vectors[:, None]),
        ]

    def decode(
        self,
        tokens: Tensor,
        positions: Tensor,
        route: Route,
        attends: Sequence[Attend],
        memories: Sequence[Memory] | None,
    ) -> Tensor:
        language, embedded = self.languages.index(route.target), self.embedding(tokens)
        if memories is None:
            states = self.decoder.forward(embedded, positions, language, attends)
            return self.output.forward(states)
        *layers, origin, pointer = memories
        start = self.frozen.vocabulary.start
        written = self.frozen.vectors[tokens.masked_fill(positions == 0, start)]
        if self.training:
            embedded = embedded * (_draws(tokens + 7) >= _HIDDEN_SHARE)
        # Each piece is read with the source token that it most likely translates.
        origins = _look_up(_ORIGIN_SCALE * written, origin)
        embedded = embedded + origins * self.shape.width**-0.5
        states = self.decoder.forward(embedded, positions, language, attends, layers)
        generated = self.output.forward(states)
        if self.training:
            generated = generated * (_draws(tokens) >= _POINTER_ONLY_SHARE)
        gates = 2 * (_GATE_SCALE * functional.linear(states, self.gates).float()).sigmoid()
        # Besides what it learns, the pointer prefers the token after the one just translated.
        queries = self.pointer_query(states) + _FOLLOWER_SCALE * gates[:, :1] * written
        return generated + _POINTER_SCALE * gates[:, 1:] * _look_up(queries, pointer)

    def output_layer(
        self, route: Route, pieces: Tensor | None = None
    ) -> Callable[[Tensor], Tensor]:
        """Return the function from states to logits: of these pieces, or else of all."""
        bias = _PRIOR_WEIGHT * self.prior.detach()[self.languages.index(route.target)]
        table = self.embedding.weight
        if pieces is not None:
            table, bias = self.embedding(pieces), bias[pieces]
        if isinstance(table, Tensor) and table.is_cpu and torch.is_autocast_enabled("cpu"):
            table, bias = table.bfloat16(), bias.bfloat16()  # Once, and not at each step.
        return lambda states: functional.linear(states, table, bias)


def _look_up(queries: Tensor, memory: Memory) -> Tensor:
    """Attend with one head, whose logits are the plain products of queries and keys."""
    scaled = queries.float()[:, None] * queries.shape[1] ** 0.5
    return memory.attend(scaled, memory.keys, memory.values)[:, 0]


def _draws(tokens: Tensor) -> Tensor:
    """Return a column of numbers from 0 to 1, which depend on the batch alone.

    Threads would race for a random generator.
    """
    places = torch.arange(len(tokens), device=tokens.device)
    return ((tokens.cumsum(0) + places) * 2654435761 % 1009 / 1009)[:, None]
