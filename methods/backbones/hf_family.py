"""The translation models of `--backbone hf:NAME_OR_FOLDER[,REVERSE_MODEL][,LANGUAGE=CODE]...`."""

import contextlib
import functools
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from damt_bench.base.errors import InputError
from damt_bench.base.extras import require_extra
from damt_bench.base.models.checkpoint import Checkpoint, read_config
from damt_bench.base.models.transformers_files import open_tokeniser
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.core.family import Family, lack
from damt_bench.methods.core.step import Step
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.networks.hugging_face.directions import (
    Conventions,
    Direction,
    UnsupportedError,
)
from damt_bench.methods.engines.neural.networks.hugging_face.hf_backbone import open_checkpoints
from damt_bench.methods.engines.neural.networks.hugging_face.hf_files import (
    ARCHITECTURES,
)

if TYPE_CHECKING:
    from damt_bench.methods.core.shared_models import SharedModels

_SPELLING = re.compile(r"([A-Za-z]{2,3}(?:[-_]\w+)*)=([^/\\]+)")
_EPOCHS = 2
_BUDGETS = {
    "smoke": {"updates": 8, "evaluate_every": 4},
    "quick": {
        "updates": 2000,
        "evaluate_every": 500,
        "batch_tokens": 700,
        "micro_batch_tokens": 700,
    },
    "base": {"updates": 20000, "batch_tokens": 2048, "micro_batch_tokens": 2048},
}
_ADD_REVERSE = "Name a model for the other direction too, as in hf:FORWARD,REVERSE."


class HuggingFaceFamily(Family):
    """One pretrained encoder-decoder, or one for each direction."""

    initial_state = "translating"

    def __init__(self, argument: str) -> None:
        super().__init__(argument)
        require_extra("hf", "This backbone", "transformers", "ctranslate2", "wordfreq")
        parts = [part.strip() for part in argument.split(",")]
        self._spellings = {found[1]: found[2] for p in parts if (found := _SPELLING.fullmatch(p))}
        self._names = [part for part in parts if not _SPELLING.fullmatch(part)]
        if not (1 <= len(self._names) <= 2 and all(self._names)):
            raise InputError(
                "hf: takes a model or folder, and may take a second for the other direction, as in "
                "hf:Helsinki-NLP/opus-mt-de-en,Helsinki-NLP/opus-mt-en-de."
            )
        self._configs = [read_config(name) for name in self._names]
        for name, config in zip(self._names, self._configs, strict=True):
            if (kind := str(config.get("model_type"))) not in ARCHITECTURES:
                cure = f"Write xlm:{name}." if kind == "xlm" else "Choose one of those."
                raise InputError(
                    f"{name} is a model of type {kind}, and hf: runs Marian, mBART, M2M, NLLB, "
                    f"T5 and MADLAD, or one causal language model alone. {cure}"
                )

    def initial(self, models: "SharedModels") -> Step[Backbone]:
        pair = models.pair
        try:
            directions = [self._translation(pair)]
        except UnsupportedError as reason:
            raise InputError(f"hf:{self.argument} cannot translate {pair}: {reason}") from None
        for need in ("reverse", "denoise"):
            with contextlib.suppress(UnsupportedError):
                directions += self._directions(need, pair)
        used = list(dict.fromkeys(way.model for way in directions))
        checkpoints = [self._checkpoints[number] for number in used]
        directions = [replace(way, model=used.index(way.model)) for way in directions]
        inputs = (checkpoints, directions, models.settings.model.dropout)
        label = "open the pretrained model"
        return models.step(open_checkpoints, *inputs, label=label, seeded=False)

    def refusal(self, need: str, pair: Pair) -> str | None:
        try:
            if need in ("reverse", "denoise"):
                self._directions(need, pair)
            if need == "tags" and not self._translation(pair).tags:
                return lack(need)
        except UnsupportedError as reason:
            wanted = (
                "denoise both languages" if need == "denoise" else f"translate {pair.reversed()}"
            )
            cure = f" {_ADD_REVERSE}" if len(self._names) == 1 else ""
            return f"it needs to {wanted}, but {reason}{cure}"
        return super().refusal(need, pair)

    def defaults(self, preset: str) -> dict[str, Any]:
        is_t5 = self._configs[0]["model_type"] in ("t5", "mt5")
        training = {
            "optimiser": "adamw",
            # T5's weights are much larger than the others', and it learnt with no smoothing.
            **({"learning_rate": 7e-4, "label_smoothing": 0} if is_t5 else {"learning_rate": 5e-5}),
            "weight_decay": 0.0,
            "clip_norm": 1.0,
        }
        defaults: dict[str, Any] = {"pretraining": {"objective": "none"}, "adaptation": training}
        defaults["decoding"] = {"stop": "count", "length_penalty": 1.0, "batch_tokens": 8192}
        if preset in _BUDGETS:
            training |= {"epochs": _EPOCHS, "freeze_embeddings": True, **_BUDGETS[preset]}
            defaults["model"] = {"dropout": 0.0}
        if preset in ("smoke", "quick"):
            defaults["decoding"]["batch_tokens"] = 2048
        return defaults

    def unused(self, given: Mapping[str, Any]) -> list[str]:
        return [
            key
            for key, value in given.items()
            if (key.partition(".")[0] in ("vocabulary", "model") and key != "model.dropout")
            or (key, value) in (("pretraining.objective", "none"), ("pretraining.in_domain", True))
        ]

    @functools.cached_property
    def _checkpoints(self) -> list[Checkpoint]:
        return [Checkpoint.named(name) for name in self._names]

    def _conventions(self, number: int) -> Conventions:
        hf_tokeniser = _tokeniser(self._checkpoints[number])
        return Conventions(
            self._names[number], self._configs[number], hf_tokeniser, self._spellings
        )

    def _translation(self, pair: Pair, taken: int | None = None) -> Direction:
        """Return the direction by the first model that can. One that is `taken` is tried last."""
        reasons = []
        for number in sorted(range(len(self._names)), key=lambda number: number == taken):
            model = self._conventions(number)
            try:
                way = model.direction(pair.source, pair.target)
                if number == taken and model.one_way:
                    raise UnsupportedError(f"{model.name} translates one way only.")
                return replace(way, model=number)
            except UnsupportedError as reason:
                reasons.append(str(reason))
        raise UnsupportedError(" And ".join(reasons))

    def _directions(self, need: str, pair: Pair) -> list[Direction]:
        forward = self._translation(pair)
        try:
            backward = self._translation(pair.reversed(), taken=forward.model)
        except UnsupportedError:
            if need == "reverse" or self._configs[forward.model]["model_type"] == "marian":
                raise
            backward = forward
        if need == "reverse":
            return [backward]
        # A language is denoised by the model that writes it.
        writers = {pair.target: forward.model, pair.source: backward.model}
        return [
            replace(self._conventions(number).direction(language, language), model=number)
            for language, number in writers.items()
        ]


@functools.lru_cache(maxsize=4)
def _tokeniser(checkpoint: Checkpoint) -> Any:
    return open_tokeniser(checkpoint.folder)
