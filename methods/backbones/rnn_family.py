"""`--backbone rnn`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from damt_bench.base.errors import InputError
from damt_bench.methods.backbones.initialising import initialise
from damt_bench.methods.core.family import UntrainedFamily
from damt_bench.methods.core.step import Step
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.networks.recurrent.rnn_backbone import RecurrentBackbone
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary

if TYPE_CHECKING:
    from damt_bench.methods.core.shared_models import SharedModels


class RnnFamily(UntrainedFamily):
    def __init__(self, argument: str) -> None:
        if argument:
            raise InputError("The rnn backbone takes no name. Set its size with model.width.")
        super().__init__(argument)

    def drawn(self, models: "SharedModels", vocabulary: Step[SubwordVocabulary]) -> Step[Backbone]:
        shape, languages = models.settings.model, sorted(models.pair.languages)
        return models.step(initialise, RecurrentBackbone, vocabulary, shape, languages)

    def defaults(self, preset: str) -> dict[str, Any]:
        return {"pretraining": {"objective": "denoise"}} if preset == "paper" else {}

    def unused(self, given: Mapping[str, Any]) -> list[str]:
        used = ("model.width", "model.dropout")
        return [key for key in given if key.startswith("model.") and key not in used]
