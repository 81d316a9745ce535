"""`--backbone encoder:NAME_OR_FOLDER`."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from damt_bench.base.errors import InputError
from damt_bench.base.models.checkpoint import Checkpoint, read_config
from damt_bench.methods.core.family import Family
from damt_bench.methods.core.step import Step
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.networks.encoder.bert_checkpoint import (
    BertConfig,
    check_pieces,
)
from damt_bench.methods.engines.neural.networks.encoder.starting_steps import (
    EncoderSource,
    copy_encoder,
    freeze_encoder,
    start_above,
)
from damt_bench.methods.engines.neural.neural_settings import ModelSettings

if TYPE_CHECKING:
    from damt_bench.methods.core.shared_models import SharedModels

# Any objective but `none` means that the checkpoint's weights are used.
_PRETRAINED = {"pretraining": {"objective": "masked-causal"}}
_FROZEN_DEFAULTS: dict[str, dict[str, Any]] = {
    "smoke": {"vocabulary": 2000, "model": {"frozen_layers": 1}},
    # These were chosen on the dev set of starter de-en, in trials of one or two seeds.
    "quick": {
        "vocabulary": 32000,
        "model": {
            "frozen_layers": 8,
            "frozen_int8": True,
            "encoder_layers": 1,
            "decoder_layers": 2,
            "width": 192,
            "feed_forward": 512,
            "heads": 6,
            "encoder_feed_forward": False,
        },
        "base": {
            "updates": 500,
            "learning_rate": 0.007,
            "evaluate_every": 500,
            "freeze_embeddings": True,
        },
        # With 400 updates, ibt loses 2 BLEU and 3 chrF2 on dev over two seeds.
        "adaptation": {"updates": 300, "learning_rate": 0.005, "evaluate_every": 150},
        "decoding": {"batch_tokens": 2048},
    },
}
_FIXED_IN_A_COPY = ("style", "width", "feed_forward", "heads", "encoder_feed_forward")
_DISTILLED_ON_TRANSLATIONS = ("paraphrase-multilingual", "distiluse", "labse", "multilingual-e5")


class EncoderFamily(Family):
    """A BERT-like checkpoint: frozen under a small model, or copied and trained whole."""

    initial_state = "pretrained"
    supports = Family.supports | {"language-model", "route-vectors"}

    def __init__(self, argument: str) -> None:
        if not argument:
            raise InputError(
                "Name a checkpoint or folder, as in encoder:FacebookAI/xlm-roberta-base."
            )
        super().__init__(argument)

    @cached_property
    def _config(self) -> BertConfig:
        """It is read late, so that a run with no neural method needs no network."""
        try:
            values = read_config(self.argument)
        except InputError as error:
            raise _with_alternative(error) from None
        return BertConfig.of(values, self.argument)

    def initial(self, models: "SharedModels") -> Step[Backbone]:
        config, settings = self._config, models.settings
        shape, languages = settings.model, sorted(models.pair.languages)
        if not shape.frozen_layers:
            self._check_copy(shape)
        try:
            checkpoint = Checkpoint.named(self.argument)
        except InputError as error:
            raise _with_alternative(error) from None
        check_pieces(checkpoint)
        names = f"{self.argument} {config.original_name}".lower()
        source = EncoderSource(
            checkpoint,
            config,
            [text for text, _ in models.pretraining_texts()],
            settings.vocabulary,
            languages,
            with_weights=settings.pretraining.objective != "none",
            saw_translations=any(name in names for name in _DISTILLED_ON_TRANSLATIONS),
        )
        if not shape.frozen_layers:
            return models.step(copy_encoder, source, shape, label="copy the encoder")
        layers = min(shape.frozen_layers, config.num_hidden_layers)
        inputs = (source, layers, shape.width, shape.frozen_int8, settings.base.precision)
        frozen = models.step(
            freeze_encoder, *inputs, label="freeze the encoder", seeded=not source.with_weights
        )
        return models.step(start_above, frozen, shape, languages, label="initialise")

    def _check_copy(self, shape: ModelSettings) -> None:
        own = self._config.shape()
        wrong = [key for key in _FIXED_IN_A_COPY if getattr(shape, key) != getattr(own, key)]
        wrong += [
            key
            for key in ("encoder_layers", "decoder_layers")
            if getattr(shape, key) > getattr(own, key)
        ]
        if wrong:
            values = ", ".join(f"model.{key}={getattr(own, key)}" for key in wrong)
            raise InputError(
                f"With model.frozen_layers=0 the model is a copy of {self.argument}, which has "
                f"{values}. The presets base and paper take its shape, and may be given fewer "
                "layers."
            )

    def defaults(self, preset: str) -> dict[str, Any]:
        if preset in _FROZEN_DEFAULTS:
            return _FROZEN_DEFAULTS[preset] | _PRETRAINED
        return {
            "vocabulary": 60000,
            "model": self._config.shape().model_dump(),
            "training": {"optimiser": "adamw", "learning_rate": 1e-4, "weight_decay": 0.0},
            **_PRETRAINED,
        }

    def unused(self, given: Mapping[str, Any]) -> list[str]:
        """The checkpoint takes the place of pre-training, so that phase's loop never runs."""
        unused = []
        for key, value in given.items():
            phase, _, name = key.partition(".")
            if phase != "pretraining" or name == "in_domain":
                continue
            # `training.*` sets all three phases, and has its effect on the other two.
            is_shared = value in (given.get(f"base.{name}"), given.get(f"adaptation.{name}"))
            if value == "denoise" or not (name == "objective" or is_shared):
                unused.append(key)
        return unused


def _with_alternative(error: InputError) -> InputError:
    return InputError(
        f"{error}\nTo train from nothing, with no download, add --backbone transformer."
    )
