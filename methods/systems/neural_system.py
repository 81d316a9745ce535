"""A trained backbone as a system."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from damt_bench.base.context import step_context
from damt_bench.base.models.hardware import best_device
from damt_bench.base.stored_values import Stored, load_value, save_value
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.lost_text import warn_of_lost_text
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.systems.system import OWN_FORMAT, System


@dataclass
class NeuralSystem(System):
    backbone: Backbone
    route: Route
    decoding: DecodingSettings
    seed: int = 0
    """For sampled output."""

    def translate(self, sentences: Sequence[str]) -> list[str]:
        backbone, progress = self.backbone.to(best_device()), step_context().progress
        warn_of_lost_text(backbone.tokenisers(self.route)[0], sentences, "read", "its input")
        return backbone.generate(
            self.route, sentences, self.decoding, seed=self.seed, progress=progress
        ).counted()

    def training_text(self) -> list[str]:
        return [
            "Weights and a vocabulary. No sentence is stored, but a model can repeat sentences "
            "that it was trained on."
        ]

    def formats(self) -> tuple[str, ...]:
        # What a subclass adds to the search has no form in another program.
        is_plain = type(self).translate is NeuralSystem.translate
        return (*(self.backbone.formats if is_plain else ()), OWN_FORMAT)

    def export(self, form: str, folder: Path) -> dict[str, Any]:
        if form == OWN_FORMAT:
            return super().export(form, folder)
        self.backbone.export(form, self.route, self.decoding, folder)
        return self._search()

    def _search(self) -> dict[str, Any]:
        decoding = self.decoding.model_dump()
        return {"route": asdict(self.route), "decoding": decoding, "seed": self.seed}

    def saved_as(self, weights: Stored[Backbone]) -> Self:
        """Its backbone is these files, unchanged, so saving it need only link them."""
        self._weights = weights
        return self

    def save(self, folder: Path) -> None:
        save_value(getattr(self, "_weights", self.backbone), folder / "backbone")
        (folder / "system.json").write_text(json.dumps(self._search(), indent=2), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        described = json.loads((folder / "system.json").read_bytes())
        route, decoding = Route(**described["route"]), DecodingSettings(**described["decoding"])
        return cls(load_value(folder / "backbone"), route, decoding, described["seed"])
