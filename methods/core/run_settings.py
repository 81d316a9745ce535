"""The settings that all systems of a run share. The presets give their values."""

from typing import Literal

from pydantic import Field, PositiveInt

from damt_bench.base.options import Options
from damt_bench.methods.engines.chat.prompting_settings import PromptingSettings
from damt_bench.methods.engines.neural.neural_settings import (
    DecodingSettings,
    ModelSettings,
    NoiseSettings,
    TrainingSettings,
)
from damt_bench.methods.engines.phrase.phrase_settings import PhraseSettings
from damt_bench.metrics.criterion import Criterion


class PretrainingSettings(TrainingSettings):
    objective: Literal["denoise", "masked-causal", "none"] = "denoise"
    in_domain: bool = False
    """Whether the vocabulary and pre-training read in-domain text as well."""


class Settings(Options):
    backbone: str = "transformer"
    start: Literal["base", "pretrained"] = "base"
    """The weights that adaptation begins from."""
    vocabulary: PositiveInt = 1000
    model: ModelSettings = Field(default_factory=ModelSettings)
    noise: NoiseSettings = Field(default_factory=NoiseSettings)
    pretraining: PretrainingSettings = Field(default_factory=PretrainingSettings)
    base: TrainingSettings = Field(default_factory=TrainingSettings)
    adaptation: TrainingSettings = Field(default_factory=TrainingSettings)
    decoding: DecodingSettings = Field(default_factory=DecodingSettings)
    criterion: Criterion = Field(default_factory=Criterion)
    phrase: PhraseSettings = Field(default_factory=PhraseSettings)
    prompting: PromptingSettings = Field(default_factory=PromptingSettings)
    protect_tags: bool = True
