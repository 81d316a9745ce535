"""A Hugging Face model's own layers, run over sentences that lie end to end.

Its `forward` would multiply the padding by every matrix. Here only attention sees any. Dropout is
on the embeddings and on each layer's changes, as in our Transformer.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from damt_bench.methods.engines.neural.networks.transformer.attention import Layout

Layer = Callable[[Tensor], Tensor]


class Attention(NamedTuple):
    """The parts of one layer's attention."""

    query: nn.Module
    key: nn.Module
    value: nn.Module
    output: nn.Module
    heads: int
    scale: float | None
    """What the products are multiplied by, if not by the usual inverse root of a head's width."""

    def split(self, flat: Tensor) -> Tensor:
        return flat.view(len(flat), self.heads, -1)


Attend = Callable[[Attention, Tensor], Tensor]


class Wiring(NamedTuple):
    """What differs between reading whole sentences and decoding step by step."""

    to_itself: Attend
    to_source: Attend | None = None
    linear: Callable[[nn.Module], Layer] = lambda layer: layer


def encode(model: Any, source: Layout) -> Tensor:
    stack = model.get_encoder()
    to_itself = partial(_attend, source, _biased(stack, source, source.listing.mask()), None)
    return run_stack(stack, source.tokens, source.positions, Wiring(to_itself))


def decode(model: Any, target: Layout, source: Layout, encoded: Tensor) -> Tensor:
    stack = model.get_decoder()
    # Padding comes last, so the causal mask hides it too.
    earlier = encoded.new_ones(target.longest, target.longest, dtype=torch.bool).tril_()
    wiring = Wiring(
        partial(_attend, target, _biased(stack, target, earlier), None),
        partial(_attend, target, source.listing.mask(), (source, encoded)),
    )
    return run_stack(stack, target.tokens, target.positions, wiring)


def run_stack(stack: Any, tokens: Tensor, positions: Tensor, wiring: Wiring) -> Tensor:
    if _is_t5(stack):
        return _t5_stack(stack, tokens, wiring)
    return _bart_stack(stack, tokens, positions, wiring)


def position_bias(stack: Any, length: int) -> Tensor | None:
    """Return what T5 adds to attention within a sentence: heads by queries by keys."""
    if not _is_t5(stack):
        return None
    bias: Tensor = stack.block[0].layer[0].SelfAttention.compute_bias(length, length)
    return bias[0]


def _biased(stack: Any, layout: Layout, visible: Tensor) -> Tensor:
    bias = position_bias(stack, layout.longest)
    return visible if bias is None else torch.where(visible, bias[None], -torch.inf).contiguous()


def output_layer(model: Any, tokens: Tensor | None = None) -> Layer:
    """Return the function from states to the logits of these tokens, or of all."""
    weight = model.lm_head.weight
    bias = model.final_logits_bias[0] if hasattr(model, "final_logits_bias") else None
    if tokens is not None:
        weight, bias = weight[tokens], None if bias is None else bias[tokens]
    linear = lowered_linear(weight, bias)
    if getattr(model.config, "scale_decoder_outputs", False):
        return lambda hidden: linear(hidden * hidden.shape[-1] ** -0.5)
    return linear


def lowered_linear(weight: Any, bias: Tensor | None) -> Layer:
    """Under autocast, convert a plain matrix once and not at each call."""
    if isinstance(weight, Tensor) and torch.is_autocast_enabled(
        "cuda" if weight.is_cuda else "cpu"
    ):
        weight = weight.bfloat16()
    return lambda states: functional.linear(states, weight, bias)


def set_dropout(model: Any, rate: float) -> None:
    for part in (model, model.get_encoder(), model.get_decoder()):
        setattr(part.config, "dropout_rate" if _is_t5(model) else "dropout", rate)


def _is_t5(model: Any) -> bool:
    return model.config.model_type in ("t5", "mt5")


def _attend(
    asking: Layout,
    mask: Tensor,
    memory: tuple[Layout, Tensor] | None,
    part: Attention,
    states: Tensor,
) -> Tensor:
    asked, read = memory or (asking, states)
    # These are sentences by heads by tokens by head width.
    queries = asking.padded(part.split(part.query(states)))
    keys, values = (asked.padded(part.split(layer(read))) for layer in (part.key, part.value))
    attended = asking.unpadded(weigh(queries, keys, values, mask, part.scale))
    output: Tensor = part.output(attended.flatten(1))
    return output


def weigh(
    queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, scale: float | None
) -> Tensor:
    attention = partial(functional.scaled_dot_product_attention, attn_mask=mask, scale=scale)
    if queries.device.type != "cpu":
        return attention(queries, keys, values)
    # On sentences, torch's CPU kernel is three times slower in bf16 than in fp32.
    with torch.autocast("cpu", enabled=False):
        return attention(queries.float(), keys.float(), values.float()).to(values.dtype)


def _t5_stack(stack: Any, tokens: Tensor, wiring: Wiring) -> Tensor:
    drop = partial(functional.dropout, p=stack.config.dropout_rate, training=stack.training)
    to_itself, to_source, linear = wiring

    def attention(part: Any) -> Attention:
        return Attention(part.q, part.k, part.v, part.o, part.n_heads, 1.0)

    def feed_forward(part: Any, read: Tensor) -> Tensor:
        if hasattr(part, "wi_0"):
            return linear(part.wo)(part.act(linear(part.wi_0)(read)) * linear(part.wi_1)(read))
        return linear(part.wo)(part.act(linear(part.wi)(read)))

    states = drop(stack.embed_tokens(tokens))
    for block in stack.block:
        own, cross, last = block.layer[0], block.layer[1], block.layer[-1]
        states = states + drop(to_itself(attention(own.SelfAttention), own.layer_norm(states)))
        if to_source:
            read = cross.layer_norm(states)
            states = states + drop(to_source(attention(cross.EncDecAttention), read))
        states = states + drop(feed_forward(last.DenseReluDense, last.layer_norm(states)))
    final: Tensor = stack.final_layer_norm(states)
    return final


def _bart_stack(stack: Any, tokens: Tensor, positions: Tensor, wiring: Wiring) -> Tensor:
    """Run the layers of Marian, which are post-norm, or the pre-norm ones of the others."""
    drop = partial(functional.dropout, p=stack.config.dropout, training=stack.training)
    pre_norm, (to_itself, to_source, linear) = hasattr(stack, "layer_norm"), wiring

    def changed(states: Tensor, change: Layer, norm: Layer) -> Tensor:
        if pre_norm:
            return states + drop(change(norm(states)))
        return norm(states + drop(change(states)))

    def attention(attend: Attend, part: Any) -> Layer:
        layers = (part.q_proj, part.k_proj, part.v_proj, part.out_proj)
        return partial(attend, Attention(*layers, part.num_heads, None))

    def feed_forward(layer: Any) -> Layer:
        return lambda read: linear(layer.fc2)(layer.activation_fn(linear(layer.fc1)(read)))

    places = stack.embed_positions
    table = places.weights if hasattr(places, "weights") else places.weight
    states: Tensor = stack.embed_tokens(tokens) * getattr(stack, "embed_scale", 1.0)
    states = states + table[positions + getattr(places, "offset", 0)]
    if hasattr(stack, "layernorm_embedding"):
        states = stack.layernorm_embedding(states)
    states = drop(states)
    for layer in stack.layers:
        states = changed(states, attention(to_itself, layer.self_attn), layer.self_attn_layer_norm)
        if to_source:
            change = attention(to_source, layer.encoder_attn)
            states = changed(states, change, layer.encoder_attn_layer_norm)
        states = changed(states, feed_forward(layer), layer.final_layer_norm)
    return stack.layer_norm(states) if pre_norm else states
