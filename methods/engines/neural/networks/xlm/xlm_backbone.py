"""Our Transformer, with encoder and decoder each started as a copy of an XLM encoder."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal

import torch
from pydantic import BaseModel, Field, PositiveInt
from torch import Tensor

from damt_bench.base.context import step_context
from damt_bench.base.errors import InputError
from damt_bench.base.models.checkpoint import (
    Checkpoint,
    read_object,
    read_weights,
)
from damt_bench.base.options import checked
from damt_bench.datasets.text.languages import primary
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.networks.transformer.pretrained_weights import (
    fill_stack,
    refusing_misfits,
)
from damt_bench.methods.engines.neural.networks.transformer.transformer_backbone import (
    TransformerBackbone,
)
from damt_bench.methods.engines.neural.networks.xlm.xlm_vocabulary import (
    XlmTokeniser,
    XlmVocabulary,
)
from damt_bench.methods.engines.neural.neural_settings import ModelSettings
from damt_bench.methods.engines.neural.tokeniser import StoredTokeniser, Tokeniser

_LAYER_PARTS = {
    "query": "attentions.{}.q_lin",
    "key": "attentions.{}.k_lin",
    "value": "attentions.{}.v_lin",
    "self_output": "attentions.{}.out_lin",
    "self_norm": "layer_norm1.{}",
    "expand": "ffns.{}.lin1",
    "contract": "ffns.{}.lin2",
    "feed_norm": "layer_norm2.{}",
}


class XlmConfig(BaseModel):
    """What we read of config.json. A value that our layers cannot follow is refused."""

    model_type: Literal["xlm"]
    emb_dim: PositiveInt
    n_layers: PositiveInt
    n_heads: PositiveInt
    dropout: float = 0.1
    attention_dropout: float = 0.1
    n_langs: int = 1
    use_lang_emb: bool = True
    lang2id: dict[str, int] | None = None
    gelu_activation: Literal[True] = True
    asm: Literal[False] = False
    layer_norm_eps: Annotated[float, Field(le=1e-10)] = 1e-12

    @classmethod
    def of(cls, values: Mapping[str, Any], name: str) -> "XlmConfig":
        return checked(cls, values, f"xlm: cannot use {name}. In its config.json, ")

    def shape(self) -> ModelSettings:
        values = {
            "style": "xlm",
            "encoder_layers": self.n_layers,
            "decoder_layers": self.n_layers,
            "width": self.emb_dim,
            "feed_forward": 4 * self.emb_dim,
            "heads": self.n_heads,
            "dropout": self.dropout,
            "attention_dropout": self.attention_dropout,
        }
        return checked(ModelSettings, values, "XLM's shape.")


class XlmBackbone(TransformerBackbone):
    vocabulary_type = XlmVocabulary

    def __init__(
        self, vocabulary: StoredTokeniser, shape: ModelSettings, languages: Sequence[str]
    ) -> None:
        super().__init__(vocabulary, shape, languages)
        self._tokenisers = {language: XlmTokeniser(vocabulary, language) for language in languages}

    def tokenisers(self, route: Route) -> tuple[Tokeniser, Tokeniser]:
        return self._tokenisers[route.source], self._tokenisers[route.target]


def language_rows(checkpoint: Checkpoint, config: XlmConfig, languages: Sequence[str]) -> list[int]:
    """Return each language's row in the checkpoint, or nothing if it embeds no languages."""
    if config.n_langs < 2 or not config.use_lang_emb:
        return []
    numbers, tokeniser = config.lang2id, checkpoint.folder / "tokenizer_config.json"
    if not numbers and tokeniser.is_file():
        numbers = read_object(tokeniser).get("lang2id")
    if not numbers and config.n_langs == len(languages):
        return list(range(len(languages)))  # XLM numbers its languages alphabetically.
    if not numbers:
        raise InputError(
            f"{checkpoint.folder} does not say which its {config.n_langs} languages are. "
            'Add "lang2id" to its config.json.'
        )
    if unknown := [code for code in languages if primary(code) not in numbers]:
        raise InputError(
            f"The XLM model in {checkpoint.folder} knows {', '.join(numbers)}, but not "
            f"{' or '.join(unknown)}. Choose a checkpoint for this pair."
        )
    return [numbers[primary(code)] for code in languages]


def start_from_xlm(
    checkpoint: Checkpoint,
    shape: ModelSettings,
    languages: list[str],
    rows: list[int],
    with_weights: bool,
) -> Backbone:
    """Only the decoder's attention to the source, and its norm, start at random."""
    folder = checkpoint.unchanged_folder()
    torch.manual_seed(step_context().seed)
    backbone = XlmBackbone(XlmVocabulary.load(folder), shape, languages)
    if not with_weights:
        return backbone
    theirs = {name.removeprefix("transformer."): w for name, w in read_weights(folder).items()}
    model, pieces = backbone.model, len(backbone.vocabulary)
    # The two are tied, and a file holds either of them.
    tied = "embeddings.weight" if "embeddings.weight" in theirs else "pred_layer.proj.weight"
    with refusing_misfits(folder), torch.no_grad():
        model.embedding.weight.copy_(theirs[tied][:pieces])
        if "pred_layer.proj.bias" in theirs and model.output_bias is not None:
            model.output_bias.copy_(theirs["pred_layer.proj.bias"][:pieces])
        for stack in (model.encoder, model.decoder):
            fill_stack(stack, _of_stack(theirs, len(stack.layers), rows))
    return backbone


def _of_stack(
    theirs: Mapping[str, Tensor], layers: int, rows: list[int]
) -> Iterator[tuple[str, Tensor]]:
    yield "languages.weight", theirs["lang_embeddings.weight"][rows] if rows else torch.zeros(())
    yield "positions.weight", theirs["position_embeddings.weight"]
    parts = {"norm": "layer_norm_emb"} | {
        f"layers.{depth}.{part}": name.format(depth)
        for depth in range(layers)
        for part, name in _LAYER_PARTS.items()
    }
    for part, name in parts.items():
        for kind in ("weight", "bias"):
            yield f"{part}.{kind}", theirs[f"{name}.{kind}"]
