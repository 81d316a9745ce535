"""Settings of the neural engine. The presets give their values."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from damt_bench.base.options import Options, Precision, SearchPrecision

Share = Annotated[float, Field(ge=0, le=1)]
"""The type of an option that is a number from 0 to 1."""


class ModelSettings(Options):
    """The shape of the shared Transformer."""

    style: Literal["pre-norm", "xlm"] = "pre-norm"
    encoder_layers: PositiveInt = 2
    decoder_layers: PositiveInt = 2
    width: PositiveInt = 128
    feed_forward: PositiveInt = 384
    heads: PositiveInt = 4
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    attention_dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    encoder_feed_forward: bool = True
    """Whether the encoder's layers have feed-forward blocks."""
    norm_epsilon: PositiveFloat | None = None
    """That of the layer norms. By default 1e-5, and 1e-12 in the style `xlm`."""
    frozen_layers: NonNegativeInt = 0
    """How many layers of an `encoder:` checkpoint lie frozen under the model. 0 trains a copy."""
    frozen_int8: bool = False
    """Whether an x86 CPU multiplies in those layers as integers."""

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the number of heads")
        return self


class TrainingSettings(Options):
    """One phase of training: pre-training, the base model, or adaptation."""

    updates: PositiveInt = 600
    epochs: PositiveFloat | None = None
    """Passes over the in-domain data, if they take fewer than `updates`."""
    batch_tokens: Annotated[int, Field(ge=16)] = 1536
    micro_batch_tokens: PositiveInt = 768
    max_sentence_tokens: PositiveInt | None = None
    """Longer sentences are left out. By default, only those that the backbone cannot take."""
    optimiser: Literal["muon", "adamw"] = "muon"
    learning_rate: PositiveFloat = 4e-3
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.95
    """Muon's."""
    embedding_rate: PositiveFloat = 1.0
    """Beside Muon, the share of the learning rate that AdamW's parameters get."""
    schedule: Literal["trapezoid", "inverse-sqrt"] = "trapezoid"
    warmup: Share = 0.08
    decay: Share = 0.7
    weight_decay: NonNegativeFloat = 0.1
    clip_norm: PositiveFloat | None = None
    """An update's gradient is scaled down to this norm."""
    label_smoothing: Annotated[float, Field(ge=0, lt=1)] = 0.1
    evaluate_every: PositiveInt = 200
    patience: PositiveInt = 10
    freeze_embeddings: bool = False
    """A Hugging Face model then also computes its loss over the data's own tokens alone."""
    precision: Precision = "auto"

    def for_trainer(self) -> "TrainingSettings":
        """Return only what the training loop reads, so that nothing else enters a step's key."""
        return TrainingSettings(**self.model_dump(include=set(TrainingSettings.model_fields)))


class PretrainingSettings(TrainingSettings):
    objective: Literal["denoise", "masked-causal", "none"] = "denoise"
    in_domain: bool = False
    """Whether the vocabulary and pre-training read in-domain text as well."""


class AdaptationSettings(TrainingSettings):
    generate_every: PositiveInt = 4
    """Back-translation during training makes the batches of this many updates at once."""
    filter_back_translations: bool = True
    add_characters: bool = True
    """Whether a Hugging Face model gets tokens for the text's characters that it lacks."""


class SearchSettings(Options):
    """How a model's output is searched for."""

    beam: Annotated[int, Field(ge=1, le=100)] = 1
    length_penalty: NonNegativeFloat = 1.0
    length_ratio: PositiveFloat | None = None
    """The most output subwords for each source subword. By default it is measured on pairs."""
    length_slack: PositiveInt = 10
    least_ratio: NonNegativeFloat | Literal["auto"] = "auto"
    """The fewest output subwords for each source subword. `auto` measures it on pairs."""
    stop: Literal["count", "bound"] = "bound"
    """A beam search ends when no live output can win, or when `beam` outputs have finished."""
    split_sentences: bool = True
    batch_tokens: PositiveInt = 8192


class DecodingSettings(SearchSettings):
    """The search of a finished system."""

    temperature: NonNegativeFloat = 0.0
    """Above 0, outputs are sampled and `beam` is not used."""
    precision: SearchPrecision = "auto"

    def overridden_by(self, search: Options | None) -> Self:
        """Return a copy with the settings that `search` states, if it is of this kind."""
        if not isinstance(search, DecodingSettings):
            return self
        return self.model_copy(update=search.model_dump(exclude_unset=True))

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """Read stored settings. Format 1 lacks three, and was scored as they are filled in here."""
        return cls(**{"least_ratio": 0.0, "stop": "count", "split_sentences": False, **stored})


class NoiseSettings(Options):
    """Lample's noise on whole words."""

    shuffle: NonNegativeFloat = 3.0
    drop: Share = 0.1
    blank: Share = 0.1
