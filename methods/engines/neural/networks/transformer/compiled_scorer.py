"""The twin of `TransformerScorer` for the style `pre-norm`, in float32 on the CPU.

A step of a small model spends more time in torch's calls than in arithmetic. Here compiled loops do
all of it.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from damt_bench.base.models import hardware
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.kernels.attention_kernels import (
    Floats,
    Heads,
    Indices,
    Spans,
    attend_forward,
    attend_listed,
)
from damt_bench.methods.engines.neural.kernels.product_kernels import add_product, packed
from damt_bench.methods.engines.neural.kernels.step_kernels import layer_norm, rotate_and_store
from damt_bench.methods.engines.neural.kernels.vocabulary_kernels import log_softmax_in_place
from damt_bench.methods.engines.neural.networks.transformer import attention
from damt_bench.methods.engines.neural.networks.transformer.layers import Layer
from damt_bench.methods.engines.neural.networks.transformer.transformer_network import (
    Stack,
    Transformer,
)
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences, offsets_of

_PLAIN = (nn.Linear, nn.LayerNorm, nn.Embedding, nn.ModuleList, Layer)
_Listing = tuple[Indices, Indices]
"""Slots and counts, as in `attention.Listing`."""


def suits(model: Transformer, device: torch.device) -> bool:
    """Return whether this scorer can run the model. It reads the layers' weights directly."""
    parts = [model.embedding, *model.encoder.layers.modules(), *model.decoder.layers.modules()]
    return (
        model.shape.style == "pre-norm"
        and model.route_vectors is None
        and not (model.training and (model.shape.dropout or model.shape.attention_dropout))
        and attention.is_compiled(device)
        and not hardware.new_shapes_are_slow(device)
        and all(type(part) in _PLAIN and not part._forward_hooks for part in parts)
    )


def _norm(norm: nn.LayerNorm) -> tuple[Floats, Floats]:
    return norm.weight.detach().numpy(), norm.bias.detach().numpy()


class _Matrix:
    """The weights of one or more linear layers, side by side."""

    def __init__(self, *weights: Tensor) -> None:
        joined = np.concatenate([weight.detach().numpy() for weight in weights])
        self.panels, self._outputs = packed(joined), len(joined)

    def times(self, rows: Floats) -> Floats:
        return add_product(np.zeros((len(rows), self._outputs), np.float32), rows, self.panels)


def _attend_within(layer: Layer, states: Floats, turns: Floats, spans: Spans) -> None:
    """Run an encoder layer's attention. Here and below, `states` is changed in place."""
    project = _Matrix(layer.query.weight, layer.key.weight, layer.value.weight)
    keys, values = np.empty_like(states), np.empty_like(states)
    projected = project.times(layer_norm(states, *_norm(layer.self_norm)))
    queries = rotate_and_store(projected, turns, keys, values)
    heads = Heads(*[rows.reshape(len(rows), layer.heads, -1) for rows in (queries, keys, values)])
    attended, _ = attend_forward(heads, spans, (0,) * heads.keys.shape[2])
    add_product(states, attended.reshape(states.shape), _Matrix(layer.self_output.weight).panels)


class _FeedForward:
    def __init__(self, layer: Layer) -> None:
        self._expand, self._contract = _Matrix(layer.expand.weight), _Matrix(layer.contract.weight)
        self._norm = _norm(layer.feed_norm)

    def __call__(self, states: Floats) -> None:
        expanded = self._expand.times(layer_norm(states, *self._norm))
        add_product(states, np.maximum(expanded, 0, out=expanded), self._contract.panels)


class _CachedLayer:
    """A decoder layer's weights, and its keys and values in the order they were made."""

    def __init__(self, layer: Layer, encoded: Floats, previous: Indices) -> None:
        """`previous` is as in `Layer.remember`."""
        self._norms = _norm(layer.self_norm), _norm(layer.cross_norm)
        self._project = _Matrix(layer.query.weight, layer.key.weight, layer.value.weight)
        self._self_output, self._query, self._cross_output = (
            _Matrix(it.weight) for it in (layer.self_output, layer.cross_query, layer.cross_output)
        )
        self._feed_forward = _FeedForward(layer)
        self._keys, self._values = (
            _Matrix(linear.weight).times(encoded).reshape(len(encoded), layer.heads, -1)
            for linear in (layer.cross_key, layer.cross_value)
        )
        self._keys[:, : layer.heads // 2] = self._keys[previous, : layer.heads // 2]
        self._heads, self._unit = self._keys.shape[1:], (0,) * self._keys.shape[2]
        self._store, self._used = np.empty((2, 0, encoded.shape[1]), np.float32), 0

    def step(self, states: Floats, turns: Floats, outputs: _Listing, sources: _Listing) -> None:
        keys, values = self._room_for(len(states))
        projected = self._project.times(layer_norm(states, *self._norms[0]))
        queries = rotate_and_store(projected, turns, keys, values)
        attended = self._attend(queries, self._store[0], self._store[1], outputs)
        add_product(states, attended, self._self_output.panels)
        queries = self._query.times(layer_norm(states, *self._norms[1]))
        attended = self._attend(queries, self._keys, self._values, sources)
        add_product(states, attended, self._cross_output.panels)
        self._feed_forward(states)

    def _room_for(self, rows: int) -> Floats:
        first, self._used = self._used, self._used + rows
        if self._used > self._store.shape[1]:
            grown = np.empty((2, 2 * self._used + 32 * rows, self._store.shape[2]), np.float32)
            grown[:, :first] = self._store[:, :first]
            self._store = grown
        return self._store[:, first : self._used]

    def _attend(self, queries: Floats, keys: Floats, values: Floats, listing: _Listing) -> Floats:
        heads = Heads(*[rows.reshape(-1, *self._heads) for rows in (queries, keys, values)])
        return attend_listed(heads, *listing, self._unit, None).reshape(queries.shape)


class CompiledScorer:
    def __init__(
        self,
        model: Transformer,
        route: Route,
        end: int,
        lay_out: Callable[[Sentences], attention.Layout],
    ) -> None:
        self._model, self._route, self._lay_out, self.end = model, route, lay_out, end
        table = model.embedding.weight.detach()
        self._table, self._output = table.numpy(), _Matrix(table)
        self._scale, self._norm = np.float32(model.shape.width**0.5), _norm(model.decoder.norm)
        # Both are positions by width.
        self._added = self._added_by(model.decoder, route.target)
        self._turns = np.tile(model.decoder.rotations.flatten(1).numpy(), model.shape.heads)

    def _added_by(self, stack: Stack, language: str) -> Floats:
        vector = stack.languages.weight[self._model.languages.index(language)].detach()
        added: Floats = vector.numpy() * self._scale + stack.waves.numpy()
        return added

    def start(self, sources: Sentences) -> None:
        layout = self._lay_out(sources)
        self._sources = layout.listing.slots.numpy(), layout.listing.counts.numpy()
        self._slots, self._used = np.empty((len(sources), 0), np.int64), 0
        encoded, positions = self._encode(layout.sentences), layout.positions.numpy()
        previous = np.arange(len(encoded)) - positions.clip(max=1)
        self._layers = [_CachedLayer(it, encoded, previous) for it in _layers(self._model.decoder)]

    def _encode(self, sources: Sentences) -> Floats:
        encoder, positions = self._model.encoder, sources.positions
        states: Floats = self._table[sources.tokens] * self._scale
        states += self._added_by(encoder, self._route.source)[positions]
        spans = Spans(sources.offsets, sources.offsets, offsets_of(sources.lengths**2), False)
        for layer in _layers(encoder):
            _attend_within(layer, states, self._turns[positions], spans)
            if layer.feeds_forward:
                _FeedForward(layer)(states)
        return layer_norm(states, *_norm(encoder.norm))

    def step(self, previous: Tensor | None) -> Scores:
        rows, position = self._slots.shape
        tokens = np.full(rows, self.end) if previous is None else previous.numpy()
        fresh = np.arange(self._used, self._used + rows)[:, None]
        self._slots, self._used = np.concatenate([self._slots, fresh], 1), self._used + rows
        outputs = self._slots, np.full(rows, position + 1)
        states = self._table[tokens]
        states *= self._scale
        states += self._added[position]
        for layer in self._layers:
            layer.step(states, self._turns[position, None], outputs, self._sources)
        hidden = layer_norm(states, *self._norm)
        logits = self._output.times(hidden)
        log_softmax_in_place(logits)
        return Scores(torch.from_numpy(logits), torch.from_numpy(hidden))

    def reorder(self, rows: Tensor) -> None:
        kept, (slots, counts) = rows.numpy(), self._sources
        self._slots, self._sources = self._slots[kept], (slots[kept], counts[kept])


def _layers(stack: Stack) -> list[Layer]:
    return [layer for layer in stack.layers if isinstance(layer, Layer)]
