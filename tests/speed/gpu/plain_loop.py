"""What a user would write with `torch.nn.Transformer`: padded batches, AdamW and autocast."""

from contextlib import contextmanager

import torch
from torch import nn

PADDING = 0


class PlainModel(nn.Module):
    def __init__(self, shape, pieces):
        super().__init__()
        self.embedding = nn.Embedding(pieces, shape.width)
        self.positions = nn.Embedding(512, shape.width)
        nn.init.normal_(self.embedding.weight, std=shape.width**-0.5)
        layers = shape.encoder_layers, shape.decoder_layers
        self.core = nn.Transformer(
            shape.width, shape.heads, *layers, shape.feed_forward, shape.dropout, batch_first=True
        )

    def embed(self, tokens):
        return self.embedding(tokens) + self.positions.weight[: tokens.shape[1]]

    def encode(self, source):
        return self.core.encoder(self.embed(source), src_key_padding_mask=source == PADDING)

    def decode(self, target, memory, source):
        mask = self.core.generate_square_subsequent_mask(target.shape[1], target.device)
        hidden = {"memory_key_padding_mask": source == PADDING, "tgt_is_causal": True}
        return self.core.decoder(self.embed(target), memory, mask, **hidden)


def _table(sentences, device):
    return torch.from_numpy(sentences.framed([1], [1]).padded(PADDING)).to(device)


def update(model, optimiser, sources, targets, mixed):
    device = model.embedding.weight.device
    source, target = _table(sources, device), _table(targets, device)
    with torch.autocast(device.type, torch.bfloat16, mixed):
        hidden = model.decode(target[:, :-1], model.encode(source), source)
        logits = hidden @ model.embedding.weight.T
        loss = nn.functional.cross_entropy(
            logits.flatten(0, 1), target[:, 1:].flatten(), ignore_index=PADDING, label_smoothing=0.1
        )
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


@contextmanager
def _fused_layers(enabled):
    before = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(enabled)
    try:
        yield
    finally:
        torch.backends.mha.set_fastpath_enabled(before)


@torch.no_grad()
def greedy(model, sources, length, mixed):
    """`nn.Transformer` has no cache, so each step reads the whole prefix."""
    device = model.embedding.weight.device
    source = _table(sources, device)
    # torch's fused layers stand aside under CUDA's autocast, but fail under the CPU's.
    with torch.autocast(device.type, torch.bfloat16, mixed), _fused_layers(device.type == "cuda"):
        memory, target = model.encode(source), source[:, :1]
        for _ in range(length):
            logits = model.decode(target, memory, source)[:, -1] @ model.embedding.weight.T
            target = torch.cat([target, logits.argmax(1, keepdim=True)], 1)
    return target.cpu()
