"""The settings that all systems of a run share. The presets give their values."""

from typing import Literal

from pydantic import Field, PositiveInt

from damt_bench.base.options import Options
from damt_bench.methods.engines.chat.prompting_settings import PromptingSettings
from damt_bench.methods.engines.neural.neural_settings import (
    AdaptationSettings,
    DecodingSettings,
    ModelSettings,
    NoiseSettings,
    PretrainingSettings,
    SearchSettings,
    TrainingSettings,
)
from damt_bench.methods.engines.phrase.phrase_settings import PhraseSettings
from damt_bench.metrics.criterion import Criterion


class Settings(Options):
    backbone: str = "transformer"
    start: Literal["base", "pretrained"] = "base"
    """The weights that adaptation begins from."""
    vocabulary: PositiveInt = 1000
    model: ModelSettings = Field(default_factory=ModelSettings)
    noise: NoiseSettings = Field(default_factory=NoiseSettings)
    pretraining: PretrainingSettings = Field(default_factory=PretrainingSettings)
    base: TrainingSettings = Field(default_factory=TrainingSettings)
    adaptation: AdaptationSettings = Field(default_factory=AdaptationSettings)
    validation: SearchSettings = Field(default_factory=SearchSettings)
    """The search with which training translates dev. No training reads `decoding`."""
    decoding: DecodingSettings = Field(default_factory=DecodingSettings)
    criterion: Criterion = Field(default_factory=Criterion)
    phrase: PhraseSettings = Field(default_factory=PhraseSettings)
    prompting: PromptingSettings = Field(default_factory=PromptingSettings)
    protect_tags: bool = True
