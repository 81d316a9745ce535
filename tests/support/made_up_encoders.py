"""Tiny random checkpoints in the layouts of XLM-R and BERT, written without transformers."""

import json

import safetensors.torch
import torch
from backbone_checks import value_of, workspace_on
from tiny_models import subwords

from damt_bench.methods.core.registry import family_of
from damt_bench.methods.engines.neural.networks.encoder.encoder_vocabulary import (
    RESERVED,
    EncoderVocabulary,
)
from damt_bench.methods.engines.neural.networks.encoder.frozen_backbone import FrozenBackbone
from damt_bench.methods.engines.neural.networks.encoder.frozen_encoder import FrozenEncoder
from damt_bench.methods.engines.neural.neural_settings import ModelSettings

WIDTH, LAYERS = 16, 2
FOREIGN = ["▁да", "нет", "д", "а"]
_PARTS = {
    "attention.self.query": (WIDTH, WIDTH),
    "attention.self.key": (WIDTH, WIDTH),
    "attention.self.value": (WIDTH, WIDTH),
    "attention.output.dense": (WIDTH, WIDTH),
    "attention.output.LayerNorm": (WIDTH,),
    "intermediate.dense": (24, WIDTH),
    "output.dense": (WIDTH, 24),
    "output.LayerNorm": (WIDTH,),
}


def _unigram():
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    scored = [*subwords()[1], *((piece, -12.0) for piece in FOREIGN)]
    listed = [*((token, 0.0) for token in specials), *scored, ("<mask>", 0.0)]
    ids = {piece: row for row, (piece, _) in enumerate(listed)}
    return {"type": "Unigram", "unk_id": 3, "vocab": listed}, ids, [*specials, "<mask>"]


def _word_pieces():
    specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    pieces = [piece for piece, _ in subwords()[1] if piece.removeprefix("▁").isalpha()]
    letters = sorted(set("".join(pieces)) - {"▁"})
    spelled = [piece[1:] if piece[0] == "▁" else f"##{piece}" for piece in [*pieces, *letters]]
    listed = dict.fromkeys([*specials, *".,-中", *letters, *spelled])
    ids = {piece: row for row, piece in enumerate(listed)}
    return {"type": "WordPiece", "unk_token": "[UNK]", "vocab": ids}, ids, specials


def made_up_encoder(folder, kind="xlm-roberta", **changes):
    """Write a checkpoint whose pieces suit the fixture suite, and return its folder."""
    model, ids, specials = _unigram() if kind == "xlm-roberta" else _word_pieces()
    config = {
        "model_type": kind,
        "vocab_size": len(ids),
        "hidden_size": WIDTH,
        "intermediate_size": 24,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": 2,
        "max_position_embeddings": 130,
        "pad_token_id": int(kind == "xlm-roberta"),
        "type_vocab_size": 2,
        "layer_norm_eps": 1e-2,  # So large that a layer which ignores it fails the tests.
    }
    sizes = {"embeddings.LayerNorm": (WIDTH,)} | {
        f"encoder.layer.{depth}.{part}": size
        for depth in range(LAYERS)
        for part, size in _PARTS.items()
    }
    sizes = {f"{name}.weight": size for name, size in sizes.items()} | {
        f"{name}.bias": size[:1] for name, size in sizes.items()
    }
    for table, rows in (("word", len(ids)), ("position", 130), ("token_type", 2)):
        sizes[f"embeddings.{table}_embeddings.weight"] = (rows, WIDTH)
    random = torch.Generator().manual_seed(0)
    weights = {
        name: 0.3 * torch.randn(size, generator=random) + name.endswith("Norm.weight")
        for name, size in sizes.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    safetensors.torch.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    added = [{"id": ids[token], "content": token} for token in specials]
    (folder / "tokenizer.json").write_text(json.dumps({"model": model, "added_tokens": added}))
    (folder / "config.json").write_text(json.dumps(config | changes))
    return folder


def as_copy(name):
    """Return the settings that make the model a copy of this checkpoint, as `paper` does."""
    return {"model": family_of(f"encoder:{name}").defaults("paper")["model"]}


def build(name, folder):
    """Return a tiny `frozen-encoder` or `copied-encoder`."""
    made = made_up_encoder(folder / name)
    layers = [as_copy(made)] if name == "copied-encoder" else []
    return value_of(workspace_on(f"encoder:{made}", *layers).pretrained())


def of_quick_size(settings):
    """Return a random model as large as the default of `quick`, for timing."""
    pieces = [chr(0x20000 + number) for number in range(settings.vocabulary - len(RESERVED))]
    layers = settings.model.frozen_layers
    shape = ModelSettings(
        style="xlm", encoder_layers=layers, width=384, feed_forward=1536, heads=12
    )
    frozen = FrozenEncoder(EncoderVocabulary(pieces, None), shape, settings.model.width, 2)
    frozen.projection.normal_()
    frozen.vectors.normal_(std=settings.model.width**-0.5)
    frozen.prior.copy_(frozen.prior.log_softmax(1))
    return FrozenBackbone(frozen, settings.model, ["de", "en"])
