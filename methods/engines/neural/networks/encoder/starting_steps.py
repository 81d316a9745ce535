"""The steps that make a model's first weights from a checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Text
from damt_bench.base.deferred import Deferred, ready
from damt_bench.base.models.checkpoint import Checkpoint
from damt_bench.base.options import Precision
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.networks.encoder.bert_checkpoint import (
    BertConfig,
    BertWeights,
    CheckpointPieces,
)
from damt_bench.methods.engines.neural.networks.encoder.copied_backbone import CopiedBackbone
from damt_bench.methods.engines.neural.networks.encoder.encoder_vocabulary import (
    FIRST_BYTE,
    RESERVED,
)
from damt_bench.methods.engines.neural.networks.encoder.frozen_backbone import FrozenBackbone
from damt_bench.methods.engines.neural.networks.encoder.frozen_encoder import FrozenEncoder
from damt_bench.methods.engines.neural.networks.encoder.piece_choice import (
    ChosenPieces,
    choose_pieces,
)
from damt_bench.methods.engines.neural.networks.transformer.pretrained_weights import (
    fill_stack,
    refusing_misfits,
)
from damt_bench.methods.engines.neural.neural_settings import ModelSettings

# Log weights in the first prior, beside 0 for a piece that the language surely has.
_BYTE_WEIGHT, _CONTROL_WEIGHT = -6.0, -20.0
_SAW_TRANSLATIONS = "Its encoder's unaudited training data included translations."


@dataclass(frozen=True)
class EncoderSource:
    """A checkpoint, and what decides which of its pieces are kept."""

    checkpoint: Checkpoint
    config: BertConfig
    texts: Sequence[Text | Deferred[Text]]
    size: int
    languages: Sequence[str]
    with_weights: bool
    """Without them, as in the paper's ablations, only the vocabulary and the shape remain."""
    saw_translations: bool

    def open(self) -> tuple[BertWeights, ChosenPieces]:
        folder = self.checkpoint.unchanged_folder()
        weights, texts = BertWeights(folder, self.config), [ready(text) for text in self.texts]
        by_language = [[t for t in texts if t.language == code] for code in self.languages]
        with refusing_misfits(folder):
            offered = CheckpointPieces.read(folder)
            chosen = choose_pieces(offered, weights.embeddings, by_language, self.size)
        if self.saw_translations and self.with_weights:
            step_context().warn(_SAW_TRANSLATIONS)
        return weights, chosen


def copy_encoder(source: EncoderSource, shape: ModelSettings) -> Backbone:
    """Return the model of Jin et al. Only the attention to the source starts at random."""
    weights, chosen = source.open()
    torch.manual_seed(step_context().seed)
    backbone = CopiedBackbone(chosen.vocabulary, shape, source.languages)
    if not source.with_weights:
        return backbone
    model = backbone.model
    with refusing_misfits(source.checkpoint.folder), torch.no_grad():
        model.embedding.weight.copy_(_our_rows(weights.embeddings, chosen))
        if weights.output_bias is not None and model.output_bias is not None:
            model.output_bias.copy_(_our_rows(weights.output_bias, chosen))
        for stack in (model.encoder, model.decoder):
            fill_stack(stack, weights.of_stack(len(stack.layers)))
    return backbone


def freeze_encoder(
    source: EncoderSource, layers: int, width: int, int8: bool, precision: Precision
) -> FrozenEncoder:
    """Return the checkpoint's first layers, with vectors of this width for its pieces."""
    weights, chosen = source.open()
    torch.manual_seed(step_context().seed)
    changes = {
        "encoder_layers": layers,
        "dropout": 0.0,
        "attention_dropout": 0.0,
        "frozen_int8": int8,
    }
    shape = source.config.shape().model_copy(update=changes)
    encoder = FrozenEncoder(chosen.vocabulary, shape, width, len(source.languages))
    if source.with_weights:
        with refusing_misfits(source.checkpoint.folder):
            encoder.embedding.weight.copy_(_our_rows(weights.embeddings, chosen))
            fill_stack(encoder.stack, weights.of_stack(layers))
    del weights
    encoder.fit_vectors(precision)
    prior = encoder.prior
    prior[:, :FIRST_BYTE] = _CONTROL_WEIGHT
    prior[:, FIRST_BYTE : len(RESERVED)] = prior[:, chosen.vocabulary.end] = _BYTE_WEIGHT
    prior[:, len(RESERVED) :] = functional.logsigmoid(torch.from_numpy(chosen.likeness))
    encoder.prior = prior.log_softmax(1)
    return encoder


def start_above(frozen: FrozenEncoder, shape: ModelSettings, languages: list[str]) -> Backbone:
    """Return a model whose own layers start at random."""
    torch.manual_seed(step_context().seed)
    return FrozenBackbone(frozen, shape, languages)


def _our_rows(table: Tensor, chosen: ChosenPieces) -> Tensor:
    """Return a row for each of our tokens. Those of tags and bytes are drawn like the others."""
    controls, pieces = table[chosen.controls].float(), table[chosen.rows].float()
    size = (len(RESERVED) - len(controls), *table.shape[1:])
    draws = torch.randn(size, generator=torch.Generator().manual_seed(0))
    return torch.cat([controls, pieces.mean(0) + pieces.std(0) * draws, pieces])
