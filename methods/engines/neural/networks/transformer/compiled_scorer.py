"""The twin of `TransformerScorer` for the style `pre-norm`, in float32 on the CPU.

A step of a small model spends more time in torch's calls than in arithmetic. Here torch does the
matrix products only, and compiled loops the rest.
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
    attend_listed,
)
from damt_bench.methods.engines.neural.kernels.step_kernels import layer_norm, rotate_and_store
from damt_bench.methods.engines.neural.kernels.vocabulary_kernels import log_softmax_in_place
from damt_bench.methods.engines.neural.networks.transformer import attention
from damt_bench.methods.engines.neural.networks.transformer.layers import Layer
from damt_bench.methods.engines.neural.networks.transformer.transformer_network import Transformer
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences

_PLAIN = (nn.Linear, nn.LayerNorm, nn.Embedding, nn.ModuleList, Layer)
_Listing = tuple[Indices, Indices]
"""Slots and counts, as in `attention.Listing`."""


def suits(model: Transformer, device: torch.device) -> bool:
    """Return whether this scorer can run the model. It reads the layers' weights directly."""
    parts = [model.embedding, *model.decoder.layers.modules()]
    return (
        model.shape.style == "pre-norm"
        and not (model.training and model.shape.dropout)
        and attention.is_compiled(device)
        and not hardware.new_shapes_are_slow(device)
        and all(type(part) in _PLAIN and not part._forward_hooks for part in parts)
    )


def _norm(norm: nn.LayerNorm) -> tuple[Floats, Floats]:
    return norm.weight.detach().numpy(), norm.bias.detach().numpy()


def _product(rows: Floats, matrix: Tensor) -> Tensor:
    return torch.mm(torch.from_numpy(rows), matrix).float()


class _CachedLayer:
    """A decoder layer's weights, and its keys and values in the order they were made."""

    def __init__(self, layer: Layer, source_keys: Tensor, source_values: Tensor) -> None:
        self._norms = list(map(_norm, (layer.self_norm, layer.cross_norm, layer.feed_norm)))
        joined = torch.cat([layer.query.weight, layer.key.weight, layer.value.weight]).detach()
        self._project = joined.T
        others = layer.self_output, layer.cross_query, layer.cross_output
        self._self_output, self._query, self._cross_output, self._expand, self._contract = (
            linear.weight.detach().T for linear in (*others, layer.expand, layer.contract)
        )
        self._keys, self._values = (
            heads.detach().float().numpy() for heads in (source_keys, source_values)
        )
        self._heads, self._unit = source_keys.shape[1:], (0,) * source_keys.shape[2]
        self._store, self._used = np.empty((2, 0, joined.shape[1]), np.float32), 0

    def step(self, states: Floats, turns: Floats, outputs: _Listing, sources: _Listing) -> None:
        """`states` is rows by width, and is changed in place."""
        residual, (keys, values) = torch.from_numpy(states), self._room_for(len(states))
        projected = _product(layer_norm(states, *self._norms[0]), self._project).numpy()
        queries = rotate_and_store(projected, turns, keys, values)
        residual.addmm_(
            self._attend(queries, self._store[0], self._store[1], outputs), self._self_output
        )
        queries = _product(layer_norm(states, *self._norms[1]), self._query).numpy()
        residual.addmm_(
            self._attend(queries, self._keys, self._values, sources), self._cross_output
        )
        expanded = _product(layer_norm(states, *self._norms[2]), self._expand)
        residual.addmm_(expanded.relu_(), self._contract)

    def _room_for(self, rows: int) -> Floats:
        first, self._used = self._used, self._used + rows
        if self._used > self._store.shape[1]:
            grown = np.empty((2, 2 * self._used + 32 * rows, self._store.shape[2]), np.float32)
            grown[:, :first] = self._store[:, :first]
            self._store = grown
        return self._store[:, first : self._used]

    def _attend(self, queries: Floats, keys: Floats, values: Floats, listing: _Listing) -> Tensor:
        heads = Heads(*[rows.reshape(-1, *self._heads) for rows in (queries, keys, values)])
        return torch.from_numpy(attend_listed(heads, *listing, self._unit).reshape(queries.shape))


class CompiledScorer:
    def __init__(
        self,
        model: Transformer,
        route: Route,
        end: int,
        lay_out: Callable[[Sentences], attention.Layout],
    ) -> None:
        self._model, self._route, self._lay_out, self.end = model, route, lay_out, end
        decoder, table = model.decoder, model.embedding.weight.detach()
        self._table, self._output, self._norm = table.numpy(), table.T, _norm(decoder.norm)
        self._scale = np.float32(model.shape.width**0.5)
        language = decoder.languages.weight[model.languages.index(route.target)].detach()
        # Both are positions by width.
        self._added = language.numpy() * self._scale + decoder.waves.numpy()
        self._turns = np.tile(decoder.rotations.flatten(1).numpy(), model.shape.heads)

    def start(self, sources: Sentences) -> None:
        layout = self._lay_out(sources)
        self._sources = layout.listing.slots.numpy(), layout.listing.counts.numpy()
        self._slots, self._used = np.empty((len(sources), 0), np.int64), 0
        layers = (layer for layer in self._model.decoder.layers if isinstance(layer, Layer))
        remembered = zip(layers, self._model.remember(layout, self._route), strict=True)
        self._layers = [_CachedLayer(layer, *memory) for layer, memory in remembered]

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
            layer.step(states, self._turns[position], outputs, self._sources)
        hidden = layer_norm(states, *self._norm)
        logits = _product(hidden, self._output)
        log_softmax_in_place(logits.numpy())
        return Scores(logits, torch.from_numpy(hidden))

    def reorder(self, rows: Tensor) -> None:
        kept, (slots, counts) = rows.numpy(), self._sources
        self._slots, self._sources = self._slots[kept], (slots[kept], counts[kept])
