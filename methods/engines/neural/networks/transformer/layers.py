"""The layers of the Transformer, over flat runs of tokens.

Style `pre-norm` has rotary positions, ReLU and no biases, and trains fast from nothing.
Style `xlm` is XLM's: post-norm, GELU and biases.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from damt_bench.methods.engines.neural.neural_settings import ModelSettings

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


class Memory(NamedTuple):
    """The source, as one decoder layer attends to it."""

    keys: Tensor
    values: Tensor
    attend: Attend


def make_norm(shape: ModelSettings) -> nn.LayerNorm:
    usual = 1e-12 if shape.style == "xlm" else 1e-5
    return nn.LayerNorm(shape.width, eps=shape.norm_epsilon or usual)


def _linear(shape: ModelSettings, inputs: int, outputs: int, closing: bool = False) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=shape.style == "xlm")
    if closing and shape.style == "pre-norm":
        nn.init.zeros_(layer.weight)  # Each layer starts as the identity.
    return layer


def _rotate(heads: Tensor, turns: Tensor | None) -> Tensor:
    if turns is None:
        return heads
    pairs = torch.view_as_complex(heads.float().unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * turns).flatten(-2).to(heads.dtype)


class Layer(nn.Module):
    """Self-attention, attention to the source in a decoder, and a feed-forward block."""

    def __init__(self, shape: ModelSettings, decoder: bool) -> None:
        super().__init__()
        width = shape.width
        self.heads, self.post_norm, self.dropout = shape.heads, shape.style == "xlm", shape.dropout
        self.self_norm = make_norm(shape)
        self.query, self.key, self.value = (_linear(shape, width, width) for _ in range(3))
        self.self_output = _linear(shape, width, width, closing=True)
        if decoder:
            self.cross_norm = make_norm(shape)
            self.cross_query = _linear(shape, width, width)
            self.cross_key = _linear(shape, width, width)
            self.cross_value = _linear(shape, width, width)
            self.cross_output = _linear(shape, width, width, closing=True)
        self.feeds_forward = decoder or shape.encoder_feed_forward
        if self.feeds_forward:
            self.feed_norm = make_norm(shape)
            self.expand = _linear(shape, width, shape.feed_forward)
            self.contract = _linear(shape, shape.feed_forward, width, closing=True)

    def remember(self, encoded: Tensor, previous: Tensor) -> tuple[Tensor, Tensor]:
        """Return the source's keys and values. `previous` numbers the token before each one."""
        keys, half = self._split(self.cross_key(encoded)), self.heads // 2
        if not self.post_norm:
            # Half the heads find a token by the one before it: "what follows the word just
            # translated". A small model is slow to learn that, and cannot copy until it has.
            keys = torch.cat([keys[:, :half].index_select(0, previous), keys[:, half:]], 1)
        return keys, self._split(self.cross_value(encoded))

    def forward(
        self, states: Tensor, turns: Tensor | None, attend: Attend, memory: Memory | None = None
    ) -> Tensor:
        read = self._enter(states, self.self_norm)
        queries = _rotate(self._split(self.query(read)), turns)
        keys = _rotate(self._split(self.key(read)), turns)
        attended = attend(queries, keys, self._split(self.value(read)))
        states = self._leave(states, self.self_output(attended.flatten(1)), self.self_norm)

        if memory is not None:
            queries = self._split(self.cross_query(self._enter(states, self.cross_norm)))
            attended = memory.attend(queries, memory.keys, memory.values)
            states = self._leave(states, self.cross_output(attended.flatten(1)), self.cross_norm)

        if not self.feeds_forward:
            return states
        expanded = self.expand(self._enter(states, self.feed_norm))
        active = functional.gelu(expanded) if self.post_norm else expanded.relu_()
        return self._leave(states, self.contract(active), self.feed_norm)

    def _split(self, states: Tensor) -> Tensor:
        return states.view(len(states), self.heads, -1)

    def _enter(self, states: Tensor, norm: Callable[[Tensor], Tensor]) -> Tensor:
        return states if self.post_norm else norm(states)

    def _leave(self, states: Tensor, change: Tensor, norm: Callable[[Tensor], Tensor]) -> Tensor:
        if self.dropout:
            change = functional.dropout(change, self.dropout, self.training)
        return norm(states + change) if self.post_norm else states + change
