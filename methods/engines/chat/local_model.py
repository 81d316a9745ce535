"""The run's own causal backbone, as a model to prompt."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from damt_bench.base.models.hardware import best_device
from damt_bench.base.stored_values import Stored, save_value
from damt_bench.methods.engines.chat.answer_store import Answer, Keep
from damt_bench.methods.engines.chat.chat_model import ChatModel
from damt_bench.methods.engines.chat.prompts import Prompt
from damt_bench.methods.engines.neural.networks.causal.causal_backbone import CausalBackbone
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings


@dataclass(frozen=True)
class LocalModel(ChatModel):
    """A causal backbone that answers greedily, in this process."""

    weights: Stored[CausalBackbone]
    """They are opened only when an answer is missing."""
    decoding: DecodingSettings
    max_tokens: int | None

    is_remote = False

    def __str__(self) -> str:
        return "the run's backbone"

    def identity(self) -> str:
        limits = self.decoding.model_dump(include={"precision", "length_ratio", "length_slack"})
        return json.dumps([self.weights.key, limits, self.max_tokens])

    def ask(self, prompts: dict[str, Prompt], keep: Keep) -> None:
        keys = list(prompts)
        found = self._backbone.complete(list(prompts.values()), self.decoding, self.max_tokens)
        for number, text, tokens, cut in found:
            keep(keys[number], Answer(text, tokens, cut))

    @functools.cached_property
    def _backbone(self) -> CausalBackbone:
        return self.weights.load().to(best_device())

    def save(self, folder: Path) -> None:
        save_value(self.weights, folder / "backbone")
        described = [self.weights.key, self.decoding.model_dump(), self.max_tokens]
        (folder / "model.json").write_text(json.dumps(described, indent=2), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        key, decoding, max_tokens = json.loads((folder / "model.json").read_bytes())
        return cls(
            Stored(folder / "backbone", key), DecodingSettings.from_stored(decoding), max_tokens
        )
