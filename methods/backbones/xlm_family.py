"""`--backbone xlm:NAME_OR_FOLDER`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from damt_bench.base.errors import InputError
from damt_bench.base.models.checkpoint import Checkpoint, read_config
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.core.family import Family, lack
from damt_bench.methods.core.step import Step
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.networks.xlm.xlm_backbone import (
    XlmConfig,
    language_rows,
    start_from_xlm,
)
from damt_bench.methods.engines.neural.networks.xlm.xlm_vocabulary import XlmVocabulary

if TYPE_CHECKING:
    from damt_bench.methods.core.shared_models import SharedModels


class XlmFamily(Family):
    initial_state = "pretrained"
    supports = Family.supports | {"language-model", "route-vectors"}

    def __init__(self, argument: str) -> None:
        if not argument:
            raise InputError("Name a checkpoint or folder, as in xlm:FacebookAI/xlm-mlm-ende-1024.")
        super().__init__(argument)
        self._config = XlmConfig.of(read_config(argument), argument)

    def initial(self, models: "SharedModels") -> Step[Backbone]:
        checkpoint, languages = Checkpoint.named(self.argument), sorted(models.pair.languages)
        rows = language_rows(checkpoint, self._config, languages)
        XlmVocabulary.load(checkpoint.folder)  # A missing or damaged one is refused now.
        settings = models.settings
        # Without pre-training, as in the paper's ablations, its vocabulary and shape remain.
        inputs = (
            checkpoint,
            settings.model,
            languages,
            rows,
            settings.pretraining.objective != "none",
        )
        return models.step(start_from_xlm, *inputs, label="start from XLM")

    def refusal(self, need: str, pair: Pair) -> str | None:
        if need == "tags" and not XlmVocabulary.load(Checkpoint.named(self.argument).folder).tags:
            return lack(need)
        return super().refusal(need, pair)

    def defaults(self, preset: str) -> dict[str, Any]:
        return {
            "model": self._config.shape().model_dump(),
            "training": {"optimiser": "adamw", "learning_rate": 1e-4, "weight_decay": 0.0},
            "pretraining": {"objective": "masked-causal"},
        }

    def unused(self, given: Mapping[str, Any]) -> list[str]:
        keys = self._config.shape().model_dump()
        shape = {f"model.{key}" for key in keys if "dropout" not in key}
        fixed = {"vocabulary", "pretraining.in_domain", *shape}
        return [key for key, value in given.items() if key in fixed and value]
