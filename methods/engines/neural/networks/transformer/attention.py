"""Attention over unpadded sentences: compiled loops on the CPU, fused kernels elsewhere.

Tensors are tokens by heads by head width.
"""

from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from damt_bench.base.models.hardware import to_device, zero_padded
from damt_bench.methods.engines.neural.kernels import attention_kernels as kernels
from damt_bench.methods.engines.neural.sentences import Sentences, offsets_of


class Layout:
    """Where the sentences lie in a flat run of tokens. Filler, in no sentence, may end it."""

    def __init__(self, sentences: Sentences, device: torch.device) -> None:
        self.sentences, self.device = sentences, device
        self.tokens = zero_padded(to_device(sentences.tokens.astype(np.int64), device))
        self.positions = zero_padded(to_device(sentences.positions, device))

    @cached_property
    def listing(self) -> "Listing":
        numbered = Sentences(np.arange(len(self.sentences.tokens)), self.sentences.offsets)
        slots, counts = numbered.padded(0), self.sentences.lengths
        return Listing(to_device(slots, self.device), to_device(counts, self.device))

    @cached_property
    def bounds(self) -> Tensor:
        return to_device(self.sentences.offsets.astype(np.int32), self.device)

    @cached_property
    def longest(self) -> int:
        return int(self.sentences.lengths.max())

    @cached_property
    def _places(self) -> Tensor:
        """Where each token lies in a flattened table of sentences by `longest`."""
        sentences = self.sentences
        return to_device(sentences.rows * self.longest + sentences.positions, self.device)

    def padded(self, tokens: Tensor) -> Tensor:
        """Return a tensor of sentences by heads by padded length by head width.

        Each token is written once. Were the padding to read a token, CUDA's backward pass would
        add all their gradients to it one after another (pytorch#41162).
        """
        table = tokens.new_zeros(len(self.sentences) * self.longest, *tokens.shape[1:])
        table = table.index_copy_(0, self._places, tokens[: len(self._places)])
        return table.view(-1, self.longest, *tokens.shape[1:]).transpose(1, 2)

    def unpadded(self, table: Tensor) -> Tensor:
        return table.transpose(1, 2).flatten(0, 1).index_select(0, zero_padded(self._places))


class Listing(NamedTuple):
    """Row `i` holds the tokens numbered `slots[i, :counts[i]]`."""

    slots: Tensor
    counts: Tensor

    def take(self, rows: Tensor) -> "Listing":
        return Listing(self.slots[rows], self.counts[rows])

    def gather(self, tokens: Tensor) -> Tensor:
        """Return a tensor of rows by heads by padded length by head width, for decoding."""
        return tokens[self.slots].transpose(1, 2)

    def mask(self) -> Tensor:
        places = torch.arange(self.slots.shape[1], device=self.slots.device)
        return (places < self.counts[:, None])[:, None, None]


def is_compiled(device: torch.device) -> bool:
    return device.type == "cpu"


@cache
def _has_flash(device: torch.device) -> bool:
    return (
        device.type == "cuda"
        and bool(torch.backends.cuda.is_flash_attention_available())
        and torch.cuda.get_device_capability(device) >= (8, 0)
    )


def takes_unpadded(queries: Tensor, sentences: int) -> bool:
    """Return whether FlashAttention can take these. CUDA's grid limits the sentences."""
    width = queries.shape[2]
    fits = width % 8 == 0 and width <= 128 and sentences < 2**16
    return fits and queries.dtype == torch.bfloat16 and _has_flash(queries.device)


def _arrays(*tensors: Tensor) -> list[kernels.Floats]:
    return [tensor.detach().float().contiguous().numpy() for tensor in tensors]


class _CompiledAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, keys: Tensor, values: Tensor, spans: Any) -> Tensor:
        heads, unit = kernels.Heads(*_arrays(queries, keys, values)), (0,) * queries.shape[2]
        output, weights = kernels.attend_forward(heads, spans, unit)
        ctx.kept, ctx.unit = (heads, spans, weights, output), unit
        return torch.from_numpy(output)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        heads, spans, weights, output = ctx.kept
        (incoming,) = _arrays(gradient)
        gradients = kernels.attend_backward(heads, spans, weights, output, incoming, ctx.unit)
        return (*map(torch.from_numpy, gradients), None)


def attend(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    asking: Layout,
    asked: Layout,
    causal: bool,
    dropout: float = 0.0,
) -> Tensor:
    """Each sentence of `asking` attends to the sentence of the same number in `asked`."""
    if is_compiled(queries.device) and not dropout:
        areas = offsets_of(asking.sentences.lengths * asked.sentences.lengths)
        spans = kernels.Spans(asking.sentences.offsets, asked.sentences.offsets, areas, causal)
        output: Tensor = _CompiledAttention.apply(queries, keys, values, spans)  # type: ignore[no-untyped-call]
        return output
    if takes_unpadded(queries, len(asking.sentences)):
        # What torch's `varlen_attn` calls. That is only in recent versions, and may choose cuDNN.
        extents = asking.bounds, asked.bounds, asking.longest, asked.longest
        flash = torch.ops.aten._flash_attention_forward
        results: list[Tensor] = flash(queries, keys, values, *extents, dropout, causal, False)
        return results[0]
    padded = scaled_dot_product_attention(
        asking.padded(queries),
        asked.padded(keys),
        asked.padded(values),
        # Padding comes last, so a causal mask already hides it.
        attn_mask=None if causal else asked.listing.mask(),
        dropout_p=dropout,
        is_causal=causal,
    )
    return asking.unpadded(padded)


def attend_listed(
    queries: Tensor, keys: Tensor, values: Tensor, listing: Listing, bias: Tensor | None = None
) -> Tensor:
    """Attend with one query for each row of the listing, as in decoding, with no gradient.

    `bias` is heads by places in a row of the listing.
    """
    if is_compiled(queries.device):
        heads, unit = kernels.Heads(*_arrays(queries, keys, values)), (0,) * queries.shape[2]
        slots, counts = listing.slots.numpy(), listing.counts.numpy()
        added = None if bias is None else _arrays(bias)[0]
        return torch.from_numpy(kernels.attend_listed(heads, slots, counts, unit, added))
    mask = listing.mask()
    if bias is not None:
        mask = torch.where(mask, bias[:, None], -torch.inf)
    return scaled_dot_product_attention(
        queries[:, :, None], listing.gather(keys), listing.gather(values), mask
    )[:, :, 0]
