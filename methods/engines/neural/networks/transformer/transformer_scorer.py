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
    attend_listed,
    is_compiled,
)
from damt_bench.methods.engines.neural.networks.transformer.key_value_cache import (
    KeyValueCache,
    SearchRows,
    for_reuse,
)
from damt_bench.methods.engines.neural.networks.transformer.layers import Memory
from damt_bench.methods.engines.neural.networks.transformer.transformer_network import Transformer
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences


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
        self._rows = SearchRows(layout.listing)
        remembered = self._model.remember(layout, self._route)
        self._memories = [(for_reuse(keys), for_reuse(values)) for keys, values in remembered]
        self._caches = [KeyValueCache() for _ in self._model.decoder.layers]

    def step(self, previous: Tensor | None) -> Scores:
        rows, positions = len(self._rows), self._rows.grow()
        attend_to_source = partial(attend_listed, listing=self._rows.sources)
        hidden = self._model.decode(
            torch.full_like(positions, self.end) if previous is None else zero_padded(previous),
            positions,
            self._route,
            [partial(self._attend_to_output, cache) for cache in self._caches],
            [Memory(keys, values, attend_to_source) for keys, values in self._memories],
        )
        return Scores(log_softmax(self._output_layer(hidden)[:rows]), hidden[:rows])

    def _attend_to_output(
        self, cache: KeyValueCache, queries: Tensor, keys: Tensor, values: Tensor
    ) -> Tensor:
        return attend_listed(queries, *cache.extended(keys, values), self._rows.outputs)

    def reorder(self, rows: Tensor) -> None:
        self._rows.reorder(rows)


def log_softmax(logits: Tensor) -> Tensor:
    """Return log probabilities in float32. The logits may be overwritten."""
    logits = logits.float()
    if not is_compiled(logits.device):
        return logits.log_softmax(-1)
    log_softmax_in_place(logits.detach().numpy())
    return logits
