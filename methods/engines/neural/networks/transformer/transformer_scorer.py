"""Step-by-step decoding of the shared Transformer, with a key-value cache."""

from collections.abc import Callable
from functools import cached_property, partial

import torch
from torch import Tensor

from damt_bench.base.models.hardware import zero_padded
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.kernels.vocabulary_kernels import log_softmax_in_place
from damt_bench.methods.engines.neural.networks.transformer.attention import (
    Layout,
    Listing,
    attend_listed,
    is_compiled,
)
from damt_bench.methods.engines.neural.networks.transformer.layers import Memory
from damt_bench.methods.engines.neural.networks.transformer.transformer_network import Transformer
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences


def _cached(heads: Tensor) -> Tensor:
    """Convert to float32 once, since the compiled kernels read that at every step."""
    return heads.float() if is_compiled(heads.device) else heads


class _Cache:
    """One layer's keys and values in the order they were made. Reordering moves none of them."""

    def __init__(self) -> None:
        self._store = torch.empty(2, 0)
        self._used = 0

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, listing: Listing) -> Tensor:
        first, last = self._used, self._used + len(keys)
        if last > self._store.shape[1]:
            grown = _cached(keys).new_empty((2, 2 * last + 32 * len(keys), *keys.shape[1:]))
            if first:
                grown[:, :first] = self._store[:, :first]
            self._store = grown
        all_keys, all_values = self._store
        all_keys[first:last], all_values[first:last] = keys, values
        self._used = last
        return attend_listed(queries, all_keys, all_values, listing)


class TransformerScorer:
    def __init__(
        self, model: Transformer, route: Route, end: int, lay_out: Callable[[Sentences], Layout]
    ) -> None:
        self._model, self._route, self._lay_out = model, route, lay_out
        self.end = end

    @cached_property
    def _output_layer(self) -> Callable[[Tensor], Tensor]:
        return self._model.output_layer(self._route)

    def start(self, sources: Sentences) -> None:
        layout = self._lay_out(sources)
        self._sources = layout.listing
        self._outputs = Listing(self._sources.slots[:, :0], torch.zeros_like(self._sources.counts))
        self._used = 0
        remembered = self._model.remember(layout, self._route)
        self._memories = [(_cached(keys), _cached(values)) for keys, values in remembered]
        self._caches = [_Cache() for _ in self._model.decoder.layers]

    def step(self, previous: Tensor | None) -> Scores:
        slots, positions = self._outputs
        if previous is None:
            previous = torch.full_like(positions, self.end)
        rows, previous = len(previous), zero_padded(previous)
        fresh = torch.arange(self._used, self._used + rows, device=previous.device)
        self._used += len(previous)
        self._outputs = Listing(torch.cat([slots, fresh[:, None]], 1), positions + 1)
        attend_to_source = partial(attend_listed, listing=self._sources)
        hidden = self._model.decode(
            previous,
            zero_padded(positions),
            self._route,
            [partial(cache.attend, listing=self._outputs) for cache in self._caches],
            [Memory(keys, values, attend_to_source) for keys, values in self._memories],
        )
        logits, hidden = self._output_layer(hidden)[:rows].float(), hidden[:rows]
        if not is_compiled(logits.device):
            return Scores(logits.log_softmax(-1), hidden)
        log_softmax_in_place(logits.detach().numpy())
        return Scores(logits, hidden)

    def reorder(self, rows: Tensor) -> None:
        self._sources, self._outputs = self._sources.take(rows), self._outputs.take(rows)
