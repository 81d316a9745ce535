"""The matrices of a Hugging Face model that have a row for each token."""

import zlib
from typing import Any

import torch
from torch import Tensor, nn

from damt_bench.methods.engines.neural.networks.hugging_face.hf_tokeniser import vocabulary_of

# A new row starts near that of the tokens which stood for it, but apart from other new rows.
_LIKENESS, _NOISE = 0.6, 0.5


def token_layers(model: Any) -> list[tuple[Any, bool]]:
    """Return each layer that has a row for each token, and whether it is on the target side."""
    shared = getattr(getattr(model, "model", model), "shared", None)
    reading = [layer for layer in (model.get_encoder().embed_tokens, shared) if layer is not None]
    writing = [model.get_decoder().embed_tokens, model.lm_head]
    return [*((layer, False) for layer in reading), *((layer, True) for layer in writing)]


@torch.no_grad()
def renumber(model: Any, old: Any, new: Any) -> dict[int, int]:
    """Fit the model to the `new` tokeniser, which has all the old one's tokens.

    Return the new number of each old source token.
    """
    sides = {target: _Renumbering(old, new, target) for target in (False, True)}
    tables: dict[Tensor, nn.Parameter] = {}
    for layer, target in token_layers(model):
        if layer.weight not in tables:
            tables[layer.weight] = nn.Parameter(sides[target].of(layer.weight, _NOISE))
        layer.weight = tables[layer.weight]
        rows = "num_embeddings" if isinstance(layer, nn.Embedding) else "out_features"
        setattr(layer, rows, len(layer.weight))
    if hasattr(model, "final_logits_bias"):
        model.final_logits_bias = sides[True].of(model.final_logits_bias.T, 0.0).T.contiguous()
    model.config.vocab_size = len(model.get_encoder().embed_tokens.weight)
    if hasattr(model.config, "decoder_vocab_size"):
        model.config.decoder_vocab_size = len(model.lm_head.weight)
    moves, search = sides[True].moves, model.generation_config
    for config in (model.config, search):
        for name, number in list(vars(config).items()):
            if name.endswith("_token_id") and isinstance(number, int):
                setattr(config, name, moves.get(number, number))
    if search.bad_words_ids:
        search.bad_words_ids = [[moves.get(n, n) for n in word] for word in search.bad_words_ids]
    return sides[False].moves


class _Renumbering:
    def __init__(self, old: Any, new: Any, target: bool) -> None:
        before, after = vocabulary_of(old, target), vocabulary_of(new, target)
        self.moves = {number: after[token] for token, number in before.items()}
        self._stand_ins = {}
        for token in after.keys() - before.keys():
            text = {"text_target" if target and hasattr(old, "spm_target") else "text": token}
            ids = old(**text, add_special_tokens=False)["input_ids"]
            stand_ins = [number for number in ids if number != before.get("▁")]
            self._stand_ins[token, after[token]] = stand_ins or [old.unk_token_id]

    def of(self, table: Tensor, noise: float) -> Tensor:
        moves = {old: new for old, new in self.moves.items() if old < len(table)}
        numbers = [*moves.values(), *(number for _, number in self._stand_ins)]
        mean, spread = table.mean(0), table.std(0)
        moved = mean.repeat(max(len(table), max(numbers) + 1), 1)
        moved[: len(table)] = table
        moved[list(moves.values())] = table[list(moves)]
        for (token, number), stand_ins in self._stand_ins.items():
            random = torch.Generator().manual_seed(zlib.crc32(token.encode()))
            drawn = torch.randn(len(mean), generator=random).to(table)
            moved[number] = mean.lerp(table[stand_ins].mean(0), _LIKENESS) + noise * spread * drawn
        return moved
