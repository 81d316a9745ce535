"""The step that draws a model's first weights.

It stands alone since the key of a step, and of all that follows, covers what its module imports.
"""

from collections.abc import Callable

import torch

from damt_bench.base.context import step_context
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.neural_settings import ModelSettings
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary

Architecture = Callable[[SubwordVocabulary, ModelSettings, list[str]], Backbone]


def initialise(
    architecture: Architecture,
    vocabulary: SubwordVocabulary,
    shape: ModelSettings,
    languages: list[str],
) -> Backbone:
    torch.manual_seed(step_context().seed)
    return architecture(vocabulary, shape, languages)
