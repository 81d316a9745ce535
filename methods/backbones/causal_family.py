"""The decoder-only language models of `--backbone hf:NAME_OR_FOLDER`."""

import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from damt_bench.base.extras import require_extra
from damt_bench.base.models.checkpoint import Checkpoint, read_config
from damt_bench.base.models.transformers_files import open_tokeniser
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.backbones.hf_family import HuggingFaceFamily
from damt_bench.methods.core.family import Family, lack
from damt_bench.methods.core.step import Step
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.networks.causal.causal_backbone import is_causal, open_causal
from damt_bench.methods.engines.neural.networks.causal.framing import Framing

if TYPE_CHECKING:
    from damt_bench.methods.core.shared_models import SharedModels

_UPDATES = {"smoke": 8, "quick": 200, "base": 1000, "paper": 1000}


def hugging_face_family(argument: str) -> Family:
    """Return the family of causal models or of translation models, as the checkpoint says."""
    require_extra("hf", "This backbone", "transformers")
    name = argument.strip()
    if name and "," not in name and is_causal(read_config(name)):
        return CausalFamily(name)
    return HuggingFaceFamily(argument)


class CausalFamily(Family):
    """One pretrained decoder-only model, which is prompted to translate either way."""

    initial_state = "translating"
    supports = Family.supports | {"prompts"}

    def initial(self, models: "SharedModels") -> Step[Backbone]:
        label = "open the pretrained model"
        return models.step(open_causal, self._checkpoint, label=label, seeded=False)

    def refusal(self, need: str, pair: Pair) -> str | None:
        if need == "tags" and not Framing(open_tokeniser(self._checkpoint.folder)).tags:
            return lack(need)
        return super().refusal(need, pair)

    def defaults(self, preset: str) -> dict[str, Any]:
        updates = _UPDATES.get(preset, _UPDATES["base"])
        training = {
            "optimiser": "adamw",
            "learning_rate": 1e-4,
            "weight_decay": 0.0,
            "label_smoothing": 0.0,
            "clip_norm": 1.0,
            "updates": updates,
            "evaluate_every": min(updates // 2, 200),
            # These count targets alone. With its prompt, a row is about five times as long.
            "batch_tokens": min(1024, 32 * updates),
            "micro_batch_tokens": 256,
        }
        return {
            "pretraining": {"objective": "none"},
            "adaptation": training,
            "decoding": {"beam": 1, "batch_tokens": 512},
        }

    def unused(self, given: Mapping[str, Any]) -> list[str]:
        shapes = ("vocabulary", "model")
        return [
            key
            for key, value in given.items()
            if key.partition(".")[0] in shapes or (key, value) == ("pretraining.in_domain", True)
        ]

    @functools.cached_property
    def _checkpoint(self) -> Checkpoint:
        return Checkpoint.named(self.argument)
