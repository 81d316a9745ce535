"""Running a Hugging Face model step by step, with no wait for the device."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from damt_bench.base.models.hardware import to_device, zero_padded
from damt_bench.methods.engines.neural.networks.hugging_face.directions import Direction
from damt_bench.methods.engines.neural.networks.hugging_face.unpadded import (
    Attention,
    Layer,
    Wiring,
    encode,
    lowered_linear,
    output_layer,
    position_bias,
    run_stack,
)
from damt_bench.methods.engines.neural.networks.transformer.attention import (
    Layout,
    Listing,
    attend_listed,
)
from damt_bench.methods.engines.neural.networks.transformer.key_value_cache import (
    KeyValueCache,
    SearchRows,
    for_reuse,
)
from damt_bench.methods.engines.neural.networks.transformer.transformer_scorer import log_softmax
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences

NEVER = -1e9  # Finite, so that a mixture may give it a weight of zero.


def banned_tokens(model: Any, end: int) -> list[int]:
    banned = model.generation_config.bad_words_ids or []
    return [word[0] for word in banned if len(word) == 1 and word[0] != end]


class HuggingFaceScorer:
    """The scorer of an encoder-decoder, over our own cache of keys and values."""

    def __init__(self, model: Any, direction: Direction, end: int) -> None:
        self._model, self._direction, self.end = model, direction, end
        self._banned = to_device(np.array(banned_tokens(model, end), np.int64), model.device)
        self._linear = functools.cache(_as_function)

    def start(self, sources: Sentences) -> None:
        framed = sources.framed(self._direction.before, self._direction.after)
        source = Layout(framed, self._model.device)
        self._encoded, self._rows = encode(self._model, source), SearchRows(source.listing)
        self._output_layer = output_layer(self._model)
        self._memories: dict[Attention, list[Tensor]] = {}
        self._caches = defaultdict[Attention, KeyValueCache](KeyValueCache)
        self._bias_table = position_bias(self._model.get_decoder(), 1)

    def step(self, previous: Tensor | None) -> Scores:
        if previous is None:
            for token in self._direction.start:
                hidden = self._read(torch.full_like(self._rows.sources.counts, token))
        else:
            hidden = self._read(previous)
        rows = len(self._rows)
        scores = log_softmax(self._output_layer(hidden)[:rows])
        return Scores(scores.index_fill_(1, self._banned, NEVER), hidden[:rows])

    def reorder(self, rows: Tensor) -> None:
        self._rows.reorder(rows)

    def _read(self, tokens: Tensor) -> Tensor:
        positions = self._rows.grow()
        wiring = Wiring(self._attend_to_output, self._attend_to_source, self._linear)
        return run_stack(self._model.get_decoder(), zero_padded(tokens), positions, wiring)

    def _attend_to_output(self, part: Attention, states: Tensor) -> Tensor:
        heads = self._caches[part].extended(*self._keys_and_values(part, states))
        return self._attend(part, states, heads, self._rows.outputs, self._newest_bias())

    def _attend_to_source(self, part: Attention, states: Tensor) -> Tensor:
        if part not in self._memories:
            self._memories[part] = list(map(for_reuse, self._keys_and_values(part, self._encoded)))
        return self._attend(part, states, self._memories[part], self._rows.sources, None)

    def _keys_and_values(self, part: Attention, states: Tensor) -> list[Tensor]:
        return [part.split(self._linear(layer)(states)) for layer in (part.key, part.value)]

    def _attend(
        self,
        part: Attention,
        states: Tensor,
        heads: Sequence[Tensor],
        listing: Listing,
        bias: Tensor | None,
    ) -> Tensor:
        queries = part.split(self._linear(part.query)(states))
        if part.scale is not None:
            queries = queries * (part.scale * queries.shape[2] ** 0.5)
        attended = attend_listed(queries, heads[0], heads[1], listing, bias)
        return self._linear(part.output)(attended.flatten(1))

    def _newest_bias(self) -> Tensor | None:
        """Return T5's bias from the newest token to each token so far."""
        length = self._rows.outputs.slots.shape[1]
        if self._bias_table is not None and length > self._bias_table.shape[1]:
            self._bias_table = position_bias(self._model.get_decoder(), 2 * length)
        return None if self._bias_table is None else self._bias_table[:, length - 1, :length]


def _as_function(layer: nn.Module) -> Layer:
    """A layer that a modifier has hooked or changed is called as it is."""
    if type(layer) is nn.Linear and not (layer._forward_hooks or layer._forward_pre_hooks):
        return lowered_linear(layer.weight, layer.bias)
    return layer
