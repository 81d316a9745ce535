"""Our Transformer on a checkpoint's pieces, with encoder and decoder each started as its copy."""

from damt_bench.methods.engines.neural.networks.encoder.encoder_vocabulary import EncoderVocabulary
from damt_bench.methods.engines.neural.networks.transformer.transformer_backbone import (
    TransformerBackbone,
)


class CopiedBackbone(TransformerBackbone):
    vocabulary_type = EncoderVocabulary

    @property
    def _start(self) -> int:
        return EncoderVocabulary.start
