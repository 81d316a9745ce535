"""An export in CTranslate2's format, which translates without importing torch."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.context import StepError, step_context
from damt_bench.base.models.checkpoint import read_object
from damt_bench.base.models.transformers_files import open_saved_tokeniser
from damt_bench.base.options import Options
from damt_bench.base.segments import Segment, Translation
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.line_translation import (
    LineTranslation,
    ended_at_least,
    search_in_batches,
)
from damt_bench.methods.engines.neural.networks.hugging_face.converted_model import ConvertedModel
from damt_bench.methods.engines.neural.networks.hugging_face.directions import read_directions
from damt_bench.methods.engines.neural.networks.hugging_face.hf_tokeniser import (
    HuggingFaceTokeniser,
)
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.sentences import Integers, Sentences
from damt_bench.methods.systems.system import System


class ConvertedSystem(System):
    def __init__(self, folder: Path, route: Route, decoding: DecodingSettings) -> None:
        self._route, self._decoding = route, decoding
        self._model, (self._direction,) = ConvertedModel(folder), read_directions(folder)
        config, hf_tokeniser = read_object(folder / "config.json"), open_saved_tokeniser(folder)
        self._max_tokens = config["max_tokens"]
        tags, added = self._direction.tags, config.get("added_characters", "")
        self._reader = self._writer = HuggingFaceTokeniser(
            hf_tokeniser, len(self._model.reads), tags, False, added
        )
        if hasattr(hf_tokeniser, "spm_target"):
            size = len(self._model.writes)
            self._writer = HuggingFaceTokeniser(hf_tokeniser, size, tags, True, added)

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        decoding = self._decoding.overridden_by(search)
        model = (self._reader, self._writer, self._max_tokens)
        lines = LineTranslation(*model, self._route, decoding, partial(self._search, decoding))
        return lines.translate(segments).translations

    def _search(
        self,
        decoding: DecodingSettings,
        sources: Sentences,
        rows: Integers,
        limits: Integers,
        least: Integers,
    ) -> tuple[Sentences, NDArray[np.bool_]]:
        def search(batch: Integers) -> Sentences:
            given = (sources.take(batch), limits[batch], least[batch])
            return self._model.search(self._direction, decoding, False, *given)

        tokens = decoding.batch_tokens // decoding.beam
        with ThreadPoolExecutor(step_context().threads) as threads:
            found = search_in_batches(partial(threads.map, search), sources, rows, tokens)
        held = np.zeros(len(sources), np.bool_)
        held[rows] = ended_at_least(found, least[rows])
        return found, held

    def unreadable(self, text: str) -> set[str]:
        return self._reader.unreadable(text)

    def count_subwords(self, text: str) -> int:
        return len(self._reader.encode([text]).tokens)

    @classmethod
    def _refuse(cls, *_: Any, **__: Any) -> NoReturn:
        raise StepError("A model in CTranslate2's format can only translate.")

    save = load = _refuse
