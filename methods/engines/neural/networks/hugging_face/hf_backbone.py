"""One Hugging Face translation model, or one for each direction, as a backbone."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from torch import nn

from damt_bench.methods.engines.context import StepError
from damt_bench.methods.engines.neural.backbone import Backbone, Prediction
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.hardware import to_device
from damt_bench.methods.engines.neural.networks.checkpoint import Checkpoint
from damt_bench.methods.engines.neural.networks.hugging_face.directions import Direction
from damt_bench.methods.engines.neural.networks.hugging_face.hf_files import (
    open_model,
    open_tokenizer,
    write_model,
)
from damt_bench.methods.engines.neural.networks.hugging_face.hf_scorer import (
    HuggingFaceScorer,
    encode,
    logits_of,
)
from damt_bench.methods.engines.neural.networks.hugging_face.hf_tokeniser import (
    HuggingFaceTokeniser,
)
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.tokeniser import Tokeniser

_DIRECTIONS = "directions.json"
_PLACES = (".", "reverse")


class HuggingFaceBackbone(Backbone):
    formats = ("transformers",)

    def __init__(self, folders: Sequence[Path], directions: Sequence[Direction]) -> None:
        super().__init__()
        self.models = nn.ModuleList(open_model(folder) for folder in folders)
        self._tokenizers = [open_tokenizer(folder) for folder in folders]
        self._directions = {(way.source, way.target): way for way in directions}
        self._tokenisers: dict[tuple[int, bool], Tokeniser] = {}
        for way in directions:
            positions = getattr(self._model(way).config, "max_position_embeddings", 512)
            framing = max(len(way.before) + len(way.after) + 1, len(way.start) + 1)
            self.max_tokens = min(self.max_tokens, positions - framing)
        self.eval()

    @property
    def shares_threads(self) -> bool:
        return not self.training

    def tokenisers(self, route: Route) -> tuple[Tokeniser, Tokeniser]:
        way = self._direction(route)
        return self._tokeniser(way, target=way.source == way.target), self._tokeniser(way, True)

    def predict(self, batch: Batch) -> Prediction:
        way = self._direction(batch.route)
        model, end = self._model(way), self._tokenizers[way.model].eos_token_id
        encoded, present = encode(model, way, batch.source)
        targets = batch.target.framed(before=way.start)
        # Padding comes last, where the decoder's causal mask already hides it.
        states = model.get_decoder()(
            input_ids=to_device(targets.padded(model.config.pad_token_id), self.device),
            encoder_hidden_states=encoded,
            encoder_attention_mask=present,
            use_cache=False,
        ).last_hidden_state
        places = targets.rows * states.shape[1] + targets.positions
        asked = places[np.flatnonzero(targets.positions >= len(way.start) - 1)]
        hidden = states.flatten(0, 1)[to_device(asked, self.device)]
        labels = to_device(batch.target.framed(after=[end]).tokens, self.device)
        return Prediction(logits_of(model, hidden), hidden, labels)

    def scorer(self, route: Route) -> Scorer:
        way = self._direction(route)
        return HuggingFaceScorer(self._model(way), way, self._tokenizers[way.model].eos_token_id)

    def save(self, folder: Path) -> None:
        for place, model, tokenizer in zip(_PLACES, self.models, self._tokenizers, strict=False):
            write_model(model, tokenizer, folder / place)
        _write_directions(list(self._directions.values()), folder)

    def export(self, form: str, route: Route, decoding: DecodingSettings, folder: Path) -> None:
        """Save the model of one direction, set up so that `generate` searches as we do."""
        from transformers import GenerationConfig

        way = self._direction(route)
        model, tokenizer = self._model(way), self._tokenizers[way.model]
        if way.codes:
            tokenizer.src_lang, tokenizer.tgt_lang = way.codes
        search: dict[str, Any] = {"num_beams": 1}
        if decoding.temperature:
            search |= {"do_sample": True, "temperature": decoding.temperature, "top_k": 0}
        elif decoding.beam > 1:
            search = {"num_beams": decoding.beam, "early_stopping": True}
            search["length_penalty"] = decoding.length_penalty
        model.generation_config = GenerationConfig(
            decoder_start_token_id=way.start[0],
            forced_bos_token_id=way.start[1] if len(way.start) > 1 else None,
            eos_token_id=tokenizer.eos_token_id,
            pad_token_id=model.config.pad_token_id,
            bad_words_ids=model.generation_config.bad_words_ids,
            max_length=self.max_tokens + len(way.start),
            **search,
        )
        write_model(model, tokenizer, folder)
        _write_directions([replace(way, model=0)], folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        directions = [Direction(**way) for way in json.loads((folder / _DIRECTIONS).read_bytes())]
        count = max(way.model for way in directions) + 1
        return cls([folder / place for place in _PLACES[:count]], directions)

    def _direction(self, route: Route) -> Direction:
        if (route.source, route.target) not in self._directions:
            raise StepError(f"This model does not translate {route.source} to {route.target}.")
        return self._directions[route.source, route.target]

    def _model(self, way: Direction) -> Any:
        return self.models[way.model]

    def _tokeniser(self, way: Direction, target: bool) -> Tokeniser:
        model = self._model(way)
        key = way.model, target and model.config.model_type == "marian"
        if key not in self._tokenisers:
            size = len((model.lm_head if key[1] else model.get_input_embeddings()).weight)
            tokenizer = self._tokenizers[way.model]
            self._tokenisers[key] = HuggingFaceTokeniser(tokenizer, size, way.tags, key[1])
        return self._tokenisers[key]


def open_checkpoints(checkpoints: list[Checkpoint], directions: list[Direction]) -> Backbone:
    return HuggingFaceBackbone([each.unchanged_folder() for each in checkpoints], directions)


def _write_directions(directions: Sequence[Direction], folder: Path) -> None:
    described = json.dumps([asdict(way) for way in directions], ensure_ascii=False)
    (folder / _DIRECTIONS).write_text(described, "utf-8")
