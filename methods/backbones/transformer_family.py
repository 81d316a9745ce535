"""`--backbone transformer`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from damt_bench.base.errors import InputError
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.backbones.initialising import initialise
from damt_bench.methods.core.family import UntrainedFamily
from damt_bench.methods.core.step import Step
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.networks.transformer.transformer_backbone import (
    TransformerBackbone,
)
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary

if TYPE_CHECKING:
    from damt_bench.methods.core.shared_models import SharedModels


class TransformerFamily(UntrainedFamily):
    def __init__(self, argument: str) -> None:
        if argument:
            raise InputError("The transformer backbone takes no name. Set its size with model.*.")
        super().__init__(argument)

    def drawn(self, models: "SharedModels", vocabulary: Step[SubwordVocabulary]) -> Step[Backbone]:
        shape, languages = models.settings.model, sorted(models.pair.languages)
        return models.step(initialise, TransformerBackbone, vocabulary, shape, languages)

    def unused(self, given: Mapping[str, Any]) -> list[str]:
        return ["model.frozen_layers"] if given.get("model.frozen_layers") else []

    def refusal(self, need: str, pair: Pair) -> str | None:
        """It refuses nothing, since every method is written for this model."""
        return None
