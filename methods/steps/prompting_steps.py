"""The step that prompts the run's backbone. It stands alone, so that endpoints need no torch."""

from damt_bench.base.stored_values import Stored
from damt_bench.methods.engines.chat.local_model import LocalModel
from damt_bench.methods.engines.chat.prompter import Prompter
from damt_bench.methods.engines.neural.networks.causal.causal_backbone import CausalBackbone
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.systems.prompted_system import PromptedSystem


def prompt_backbone(
    weights: Stored[CausalBackbone],
    decoding: DecodingSettings,
    max_tokens: int | None,
    prompter: Prompter,
) -> PromptedSystem:
    return PromptedSystem(LocalModel(weights, decoding, max_tokens), prompter)
