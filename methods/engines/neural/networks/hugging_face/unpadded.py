"""A Hugging Face model's own layers, run over sentences that lie end to end.

Its `forward` would multiply the padding by every matrix. Here only attention sees any. Dropout is
on the embeddings and on each layer's changes, as in our Transformer.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from damt_bench.methods.engines.neural.networks.transformer.attention import Layout

Layer = Callable[[Tensor], Tensor]


def encode(model: Any, source: Layout) -> Tensor:
    stack = _t5_stack if _is_t5(model) else _bart_stack
    return stack(model.get_encoder(), source, source.listing.mask(), None)


def decode(model: Any, target: Layout, source: Layout, encoded: Tensor) -> Tensor:
    stack = _t5_stack if _is_t5(model) else _bart_stack
    # Padding comes last, so the causal mask hides it too.
    earlier = encoded.new_ones(target.longest, target.longest, dtype=torch.bool).tril_()
    return stack(model.get_decoder(), target, earlier, (source, encoded))


def logits_of(model: Any, hidden: Tensor, tokens: Tensor | None = None) -> Tensor:
    """Return the logits of these tokens, or of the whole vocabulary."""
    if getattr(model.config, "scale_decoder_outputs", False):
        hidden = hidden * hidden.shape[-1] ** -0.5
    weight = model.lm_head.weight
    bias = model.final_logits_bias[0] if hasattr(model, "final_logits_bias") else None
    if tokens is not None:
        weight, bias = weight[tokens], None if bias is None else bias[tokens]
    return functional.linear(hidden, weight, bias)


def set_dropout(model: Any, rate: float) -> None:
    for part in (model, model.get_encoder(), model.get_decoder()):
        setattr(part.config, "dropout_rate" if _is_t5(model) else "dropout", rate)


def _is_t5(model: Any) -> bool:
    return model.config.model_type in ("t5", "mt5")


def _attend(
    states: Tensor,
    layers: tuple[Layer, Layer, Layer, Layer],
    heads: int,
    asking: Layout,
    mask: Tensor,
    memory: tuple[Layout, Tensor] | None = None,
    scale: float | None = None,
) -> Tensor:
    (query, key, value, output), (asked, read) = layers, memory or (asking, states)
    queries, keys, values = (
        layout.padded(flat.unflatten(1, (heads, -1)))  # sentences by heads by tokens by head width
        for layout, flat in ((asking, query(states)), (asked, key(read)), (asked, value(read)))
    )
    return output(asking.unpadded(weigh(queries, keys, values, mask, scale)).flatten(1))


def weigh(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float | None
) -> Tensor:
    attention = partial(functional.scaled_dot_product_attention, attn_mask=mask, scale=scale)
    if queries.device.type != "cpu":
        return attention(queries, keys, values)
    # On sentences, torch's CPU kernel is three times slower in bf16 than in fp32.
    with torch.autocast("cpu", enabled=False):
        return attention(queries.float(), keys.float(), values.float()).to(values.dtype)


def _t5_stack(
    stack: Any, layout: Layout, visible: Tensor, memory: tuple[Layout, Tensor] | None
) -> Tensor:
    drop = partial(functional.dropout, p=stack.config.dropout_rate, training=stack.training)
    bias = stack.block[0].layer[0].SelfAttention.compute_bias(layout.longest, layout.longest)
    biased = torch.where(visible, bias, -torch.inf).contiguous()

    def attend(part: Any, read: Tensor, mask: Tensor, to: tuple[Layout, Tensor] | None) -> Tensor:
        return _attend(read, (part.q, part.k, part.v, part.o), part.n_heads, layout, mask, to, 1.0)

    def feed_forward(part: Any, read: Tensor) -> Tensor:
        gated = hasattr(part, "wi_0")
        active = part.act(part.wi_0(read)) * part.wi_1(read) if gated else part.act(part.wi(read))
        change: Tensor = part.wo(active)
        return change

    states = drop(stack.embed_tokens(layout.tokens))
    for block in stack.block:
        own, cross, last = block.layer[0], block.layer[1], block.layer[-1]
        states = states + drop(attend(own.SelfAttention, own.layer_norm(states), biased, None))
        if memory:
            read = cross.layer_norm(states)
            states = states + drop(
                attend(cross.EncDecAttention, read, memory[0].listing.mask(), memory)
            )
        states = states + drop(feed_forward(last.DenseReluDense, last.layer_norm(states)))
    final: Tensor = stack.final_layer_norm(states)
    return final


def _bart_stack(
    stack: Any, layout: Layout, visible: Tensor, memory: tuple[Layout, Tensor] | None
) -> Tensor:
    """Run the layers of Marian, which are post-norm, or the pre-norm ones of the others."""
    drop = partial(functional.dropout, p=stack.config.dropout, training=stack.training)
    pre_norm = hasattr(stack, "layer_norm")

    def changed(states: Tensor, change: Layer, norm: Layer) -> Tensor:
        if pre_norm:
            return states + drop(change(norm(states)))
        return norm(states + drop(change(states)))

    def attention(part: Any, mask: Tensor, to: tuple[Layout, Tensor] | None) -> Layer:
        layers = (part.q_proj, part.k_proj, part.v_proj, part.out_proj)
        return lambda read: _attend(read, layers, part.num_heads, layout, mask, to)

    def feed_forward(layer: Any) -> Layer:
        return lambda read: layer.fc2(layer.activation_fn(layer.fc1(read)))

    positions = stack.embed_positions
    table = positions.weights if hasattr(positions, "weights") else positions.weight
    states: Tensor = stack.embed_tokens(layout.tokens) * getattr(stack, "embed_scale", 1.0)
    states = states + table[layout.positions + getattr(positions, "offset", 0)]
    if hasattr(stack, "layernorm_embedding"):
        states = stack.layernorm_embedding(states)
    states = drop(states)
    for layer in stack.layers:
        to_itself = attention(layer.self_attn, visible, None)
        states = changed(states, to_itself, layer.self_attn_layer_norm)
        if memory:
            to_source = attention(layer.encoder_attn, memory[0].listing.mask(), memory)
            states = changed(states, to_source, layer.encoder_attn_layer_norm)
        states = changed(states, feed_forward(layer), layer.final_layer_norm)
    return stack.layer_norm(states) if pre_norm else states
