"""One Hugging Face translation model, or one for each direction, as a backbone."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, nn

from damt_bench.base.context import StepError
from damt_bench.base.corpus import Text
from damt_bench.base.errors import InputError
from damt_bench.base.files import follow_umask
from damt_bench.base.models.checkpoint import Checkpoint
from damt_bench.base.models.hardware import to_device, zero_padded
from damt_bench.base.models.transformers_files import open_tokeniser
from damt_bench.methods.engines.neural.backbone import Backbone, Prediction
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.decoding.line_translation import Search
from damt_bench.methods.engines.neural.networks.hugging_face.added_characters import with_characters
from damt_bench.methods.engines.neural.networks.hugging_face.conversion import (
    convert,
    translator_of,
)
from damt_bench.methods.engines.neural.networks.hugging_face.converted_model import (
    CTRANSLATE2,
    can_follow,
)
from damt_bench.methods.engines.neural.networks.hugging_face.directions import (
    Direction,
    read_directions,
    write_directions,
)
from damt_bench.methods.engines.neural.networks.hugging_face.hf_files import open_model, write_model
from damt_bench.methods.engines.neural.networks.hugging_face.hf_scorer import HuggingFaceScorer
from damt_bench.methods.engines.neural.networks.hugging_face.hf_tokeniser import (
    HuggingFaceTokeniser,
    vocabulary_of,
)
from damt_bench.methods.engines.neural.networks.hugging_face.token_tables import (
    renumber,
    token_layers,
)
from damt_bench.methods.engines.neural.networks.hugging_face.unpadded import (
    decode,
    encode,
    output_layer,
    set_dropout,
)
from damt_bench.methods.engines.neural.networks.transformer.attention import Layout
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import Tokeniser
from damt_bench.methods.engines.neural.training.changed_matrices import attach
from damt_bench.methods.engines.neural.training.new_rows import NewRows

_PLACES = (".", "reverse")
_CHUNK_TOKENS = 1 << 24


class HuggingFaceBackbone(Backbone):
    """Marian, mBART, M2M, NLLB or T5, which can be trained and given further characters."""

    formats = ("transformers", CTRANSLATE2)

    def __init__(self, folders: Sequence[Path], directions: Sequence[Direction]) -> None:
        super().__init__()
        self._hf_tokenisers = [open_tokeniser(folder) for folder in folders]
        """The tokenisers of transformers, one for each model."""
        self._directions = {(way.source, way.target): way for way in directions}
        self._tokenisers: dict[tuple[int, bool], Tokeniser] = {}
        self.models = nn.ModuleList(open_model(folder) for folder in folders)
        self._scored: dict[int, NDArray[np.bool_]] = {}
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
        return self._predict(batch, None)

    def predict_for_loss(self, batch: Batch) -> Prediction:
        return self._predict(batch, self._scored.get(self._direction(batch.route).model))

    def _predict(self, batch: Batch, scored: NDArray[np.bool_] | None) -> Prediction:
        way, device = self._direction(batch.route), self.device
        model, end = self._model(way), self._hf_tokenisers[way.model].eos_token_id
        source = Layout(batch.source.framed(way.before, way.after), device)
        targets = batch.target.framed(before=way.start)
        states = decode(model, Layout(targets, device), source, encode(model, source))
        asked = to_device(np.flatnonzero(targets.positions >= len(way.start) - 1), device)
        hidden, labels, tokens = (
            states[zero_padded(asked)],
            batch.target.framed(after=[end]).tokens,
            None,
        )
        if scored is not None and scored[labels].all():
            tokens, labels = to_device(np.flatnonzero(scored), device), scored.cumsum()[labels] - 1
        logits = output_layer(model, tokens)(hidden)
        if len(hidden) > len(labels):
            logits, hidden = logits[: len(labels)], hidden[: len(labels)]
        return Prediction(logits, hidden, to_device(labels, device))

    def faster_search(
        self, route: Route, decoding: DecodingSettings, abandon_loops: bool
    ) -> Search | None:
        # CTranslate2 is built for one version of CUDA, which need not be torch's.
        if not can_follow(decoding) or self.device.type != "cpu":
            return None
        way = self._direction(route)
        int8 = decoding.precision == "int8"
        translator = translator_of(self._model(way), self._hf_tokenisers[way.model], way, int8)
        return partial(translator.search, way, decoding, abandon_loops)

    def missing_characters(self, text: Text) -> set[str]:
        tokenisers = {
            self._tokeniser(way, target=way.target == text.language)
            for way in self._directions.values()
            if text.language in (way.source, way.target)
        }
        characters = set[str]()
        for line in text:
            characters.update(line)
        # Any word may come to begin a sentence, though none in this text does.
        capitals = {letter.upper() for letter in characters if not letter.isascii()}
        characters |= {capital for capital in capitals if len(capital) == 1}
        return set[str]().union(*(tokeniser.lost(characters) for tokeniser in tokenisers))

    @property
    def added_characters(self) -> str:
        return getattr(self.models[0].config, "added_characters", "")

    def add_characters(self, characters: Iterable[str]) -> None:
        if new := sorted(set(characters) - set(self.added_characters)):
            extended = [with_characters(hf_tokeniser, new) for hf_tokeniser in self._hf_tokenisers]
            self._adopt(extended, self.added_characters + "".join(new))

    def share_vocabulary(self, others: Sequence[Backbone]) -> None:
        self.add_characters("".join(other.added_characters for other in others))
        for other in others:
            if isinstance(other, type(self)) and other.added_characters != self.added_characters:
                other._adopt(self._hf_tokenisers, self.added_characters)

    def _adopt(self, hf_tokenisers: Sequence[Any], added: str) -> None:
        moves = list(map(renumber, self.models, self._hf_tokenisers, hf_tokenisers))
        self._hf_tokenisers, self._tokenisers = list(hf_tokenisers), {}
        for key, way in self._directions.items():
            self._directions[key] = way.renumbered(moves[way.model])
        for number in range(len(self.models)):
            self.models[number].config.added_characters = added  # type: ignore[union-attr]

    def freeze_embeddings(self, learning_rate: float) -> None:
        for model, hf_tokeniser in zip(self.models, self._hf_tokenisers, strict=True):
            changes: dict[Tensor, NewRows] = {}
            for layer, target in token_layers(model):
                ids, table = vocabulary_of(hf_tokeniser, target), layer.weight
                new = [ids[added] for added in self.added_characters if added in ids]
                # LoRA has frozen them already, and may have put its own change in their place.
                if isinstance(table, nn.Parameter) and table.requires_grad:
                    table.requires_grad_(False)
                    changes |= {table: NewRows(table, new, learning_rate)} if new else {}
            attach(model, changes)
        super().freeze_embeddings(learning_rate)

    def narrow_output(self, corpora: Iterable[Sentences]) -> None:
        sizes = [len(layer.weight) for model in self.models for layer, _ in token_layers(model)]
        seen = np.zeros(max(sizes), np.bool_)
        for corpus in corpora:
            for first in range(0, len(corpus.tokens), _CHUNK_TOKENS):
                seen[corpus.tokens[first : first + _CHUNK_TOKENS]] = True
        for way in self._directions.values():
            hf_tokeniser = self._hf_tokenisers[way.model]
            scored = self._scored[way.model] = seen[: self._vocabulary_size(way, True)].copy()
            # The model must unlearn writing <unk> where an added character belongs.
            scored[[hf_tokeniser.eos_token_id, hf_tokeniser.unk_token_id]] = True

    def layer_ends(self) -> list[tuple[nn.Module, int]]:
        # The last matrix of each feed-forward part is called by transformers and by `unpadded`.
        return [
            (part, part.out_features)
            for name, part in self.models.named_modules()
            if isinstance(part, nn.Linear) and name.endswith((".fc2", ".wo"))
        ]

    def scorer(self, route: Route) -> Scorer:
        way = self._direction(route)
        return HuggingFaceScorer(self._model(way), way, self._hf_tokenisers[way.model].eos_token_id)

    def save(self, folder: Path) -> None:
        for place, model, hf_tokeniser in zip(
            _PLACES, self.models, self._hf_tokenisers, strict=False
        ):
            write_model(model, hf_tokeniser, folder / place)
        write_directions(list(self._directions.values()), folder)

    def export(self, form: str, route: Route, decoding: DecodingSettings, folder: Path) -> None:
        way = self._direction(route)
        model, hf_tokeniser = self._model(way), self._hf_tokenisers[way.model]
        if way.codes:
            hf_tokeniser.src_lang, hf_tokeniser.tgt_lang = way.codes
        write_directions([replace(way, model=0)], folder)
        if form != CTRANSLATE2:
            model.generation_config = self._generation_config(way, decoding)
            write_model(model, hf_tokeniser, folder)
        elif not can_follow(decoding):
            raise InputError(
                "CTranslate2 would not give the output that was scored, as this system has "
                "decoding.temperature or decoding.stop=bound. Choose --format transformers."
            )
        else:
            more = {"max_tokens": self.max_tokens, "added_characters": self.added_characters}
            convert(model, hf_tokeniser, way, folder, decoding.precision == "int8", **more)
            hf_tokeniser.save_pretrained(folder)
            follow_umask(folder)

    def _generation_config(self, way: Direction, decoding: DecodingSettings) -> Any:
        """Return the configuration with which `generate` searches as we do."""
        from transformers import GenerationConfig

        model, hf_tokeniser = self._model(way), self._hf_tokenisers[way.model]
        search: dict[str, Any] = {"num_beams": 1}
        if decoding.temperature:
            search |= {"do_sample": True, "temperature": decoding.temperature, "top_k": 0}
        elif decoding.beam > 1:
            search = {"num_beams": decoding.beam, "early_stopping": True}
            search["length_penalty"] = decoding.length_penalty
        return GenerationConfig(
            decoder_start_token_id=way.start[0],
            forced_bos_token_id=way.start[1] if len(way.start) > 1 else None,
            eos_token_id=hf_tokeniser.eos_token_id,
            pad_token_id=model.config.pad_token_id,
            bad_words_ids=model.generation_config.bad_words_ids,
            max_length=self.max_tokens + len(way.start),
            **search,
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        directions = read_directions(folder)
        count = max(way.model for way in directions) + 1
        return cls([folder / place for place in _PLACES[:count]], directions)

    def _direction(self, route: Route) -> Direction:
        if (route.source, route.target) not in self._directions:
            raise StepError(f"This model does not translate {route.source} to {route.target}.")
        return self._directions[route.source, route.target]

    def _tokeniser(self, way: Direction, target: bool) -> Tokeniser:
        hf_tokeniser = self._hf_tokenisers[way.model]
        key = way.model, target and hasattr(hf_tokeniser, "spm_target")
        if key not in self._tokenisers:
            size = self._vocabulary_size(way, key[1])
            self._tokenisers[key] = HuggingFaceTokeniser(
                hf_tokeniser, size, way.tags, key[1], self.added_characters
            )
        return self._tokenisers[key]

    def _model(self, way: Direction) -> Any:
        return self.models[way.model]

    def _vocabulary_size(self, way: Direction, target: bool) -> int:
        model = self._model(way)
        return len((model.lm_head if target else model.get_encoder().embed_tokens).weight)


def open_checkpoints(
    checkpoints: list[Checkpoint], directions: list[Direction], dropout: float
) -> Backbone:
    backbone = HuggingFaceBackbone([each.unchanged_folder() for each in checkpoints], directions)
    for model in backbone.models:
        set_dropout(model, dropout)
    return backbone
