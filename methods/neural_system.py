"""A trained backbone as a system."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from damt_bench.methods.engines.context import step_context
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.generation import generate
from damt_bench.methods.engines.neural.hardware import best_device
from damt_bench.methods.engines.neural.settings import DecodingSettings
from damt_bench.methods.engines.storage import load_value, save_value
from damt_bench.methods.system import System


@dataclass
class NeuralSystem(System):
    backbone: Backbone
    route: Route
    decoding: DecodingSettings
    seed: int = 0
    """For sampled output."""

    def translate(self, sentences: Sequence[str]) -> list[str]:
        return generate(
            self.backbone.to(best_device()),
            self.route,
            sentences,
            self.decoding,
            seed=self.seed,
            progress=step_context().progress,
        )

    def save(self, folder: Path) -> None:
        save_value(self.backbone, folder / "backbone")
        described = {
            "route": asdict(self.route),
            "decoding": self.decoding.model_dump(),
            "seed": self.seed,
        }
        (folder / "system.json").write_text(json.dumps(described, indent=2), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        described = json.loads((folder / "system.json").read_bytes())
        route, decoding = Route(**described["route"]), DecodingSettings(**described["decoding"])
        return cls(load_value(folder / "backbone"), route, decoding, described["seed"])
