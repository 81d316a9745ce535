"""A trained backbone as a system."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from damt_bench.base.context import step_context
from damt_bench.base.models.hardware import best_device
from damt_bench.base.options import Options
from damt_bench.base.segments import Segment, Translation
from damt_bench.base.stored_values import Stored, load_value, save_value
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.generation import search_lines
from damt_bench.methods.engines.neural.networks.hugging_face.converted_model import CTRANSLATE2
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.training.modification import stored_form
from damt_bench.methods.systems.system import OWN_FORMAT, System


class NeuralModel(Protocol):
    """What search needs of a system."""

    @property
    def backbone(self) -> Backbone: ...
    @property
    def route(self) -> Route: ...
    @property
    def decoding(self) -> DecodingSettings: ...
    @property
    def seed(self) -> int: ...


def search_segments(
    model: NeuralModel,
    segments: Sequence[Segment],
    search: Options | None = None,
    make_scorer: Callable[[], Scorer] | None = None,
) -> list[Translation]:
    """Decode with a model. The settings that `search` states take the place of the model's own."""
    decoding, context = model.decoding.overridden_by(search), step_context()
    generated = search_lines(
        model.backbone.to(best_device()),
        model.route,
        segments,
        decoding,
        make_scorer=make_scorer,
        seed=model.seed,
        progress=context.progress,
    )
    context.tokens += generated.tokens
    return generated.translations


@dataclass
class NeuralSystem(System):
    """One neural model, with the direction that it translates in and its search."""

    backbone: Backbone
    route: Route
    decoding: DecodingSettings
    seed: int = 0
    """The seed of sampled output."""

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        return search_segments(self, segments, search)

    def unreadable(self, text: str) -> set[str]:
        return self.backbone.tokenisers(self.route)[0].unreadable(text)

    def count_subwords(self, text: str) -> int:
        return len(self.backbone.tokenisers(self.route)[0].encode([text]).tokens)

    @property
    def is_plain(self) -> bool:
        """Whether it translates by its backbone's search alone, and no subclass adds to that."""
        return type(self).decode is NeuralSystem.decode

    def training_text(self) -> list[str]:
        return [
            "Weights and a vocabulary. No sentence is stored, but a model can repeat sentences "
            "that it was trained on."
        ]

    def holds_memory(self) -> bool:
        return False

    def formats(self) -> tuple[str, ...]:
        # What a subclass or a modifier adds has no form in another program.
        is_portable = self.is_plain and not self.backbone.is_modified
        others = self.backbone.formats if is_portable else ()
        if self.decoding.precision == "int8" and CTRANSLATE2 in others:
            others = (CTRANSLATE2,)  # No other program would give the output that was scored.
        return (*others, OWN_FORMAT)

    def export(self, form: str, folder: Path) -> dict[str, Any]:
        if form == OWN_FORMAT:
            return super().export(form, folder)
        self.backbone.export(form, self.route, self.decoding, folder)
        return self._search()

    def _search(self) -> dict[str, Any]:
        decoding = self.decoding.model_dump()
        return {"route": asdict(self.route), "decoding": decoding, "seed": self.seed}

    def saved_as(self, weights: Stored[Backbone]) -> Self:
        """Say that its backbone is these files, unchanged, so that saving need only link them."""
        self._weights = weights
        return self

    def save(self, folder: Path) -> None:
        weights = getattr(self, "_weights", None) or stored_form(self.backbone)
        save_value(weights, folder / "backbone")
        (folder / "system.json").write_text(json.dumps(self._search(), indent=2), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        described = json.loads((folder / "system.json").read_bytes())
        decoding = DecodingSettings.from_stored(described["decoding"])
        route = Route(**described["route"])
        return cls(load_value(folder / "backbone"), route, decoding, described["seed"])
