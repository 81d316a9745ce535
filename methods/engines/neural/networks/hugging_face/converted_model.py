"""Searching with CTranslate2, which is faster than torch wherever weights stay fixed."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from damt_bench.base.context import step_context
from damt_bench.base.extras import require_extra
from damt_bench.methods.engines.neural.decoding.lengths import LOOP
from damt_bench.methods.engines.neural.networks.hugging_face.directions import Direction
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.sentences import Integers, Sentences

CTRANSLATE2 = "ctranslate2"


class ConvertedModel:
    """A model on the CPU, in its file's precision. Each of the step's threads may run a batch."""

    def __init__(self, folder: Path) -> None:
        require_extra("hf", "This model", "ctranslate2")
        import ctranslate2

        threads = step_context().threads
        self._engine = ctranslate2.Translator(str(folder), inter_threads=threads, intra_threads=1)
        shared = folder / "shared_vocabulary.json"
        self.reads, self.writes = (
            json.loads((shared if shared.is_file() else folder / name).read_bytes())
            for name in ("source_vocabulary.json", "target_vocabulary.json")
        )
        self._numbers = {piece: number for number, piece in enumerate(self.writes)}

    def search(
        self,
        way: Direction,
        decoding: DecodingSettings,
        abandon_loops: bool,
        sources: Sentences,
        limits: Integers,
        least: Integers,
    ) -> Sentences:
        """Return the outputs. A batch has one minimum length, so short ones are searched again."""
        search = partial(self._search, way, decoding, abandon_loops)
        outputs = search(sources, limits, int(least.min()))
        for row, output in enumerate(outputs):
            if output is not None and len(output) < least[row]:
                (outputs[row],) = search(sources.take(np.array([row])), limits[[row]], least[row])
        return Sentences.of([output or [] for output in outputs])

    def _search(
        self,
        way: Direction,
        decoding: DecodingSettings,
        abandon_loops: bool,
        sources: Sentences,
        limits: Integers,
        least: int,
    ) -> list[list[int] | None]:
        """Return each output, cut at its limit, or None for a loop that was abandoned."""
        forced, lengths = [self.writes[number] for number in way.start[1:]], sources.lengths
        written: list[list[int]] = [[] for _ in limits]
        abandoned = set()

        def is_done(step: Any) -> bool:
            row, place = step.batch_id, step.step - len(forced)
            written[row].append(step.token_id)
            due = abandon_loops and place % 4 == 3 and place >= max(LOOP, lengths[row])
            if due and not step.is_last and _ends_in_a_loop(written[row]):
                abandoned.add(row)
            return row in abandoned or bool(place + 1 >= limits[row])

        results = self._engine.translate_batch(
            [[self.reads[n] for n in row] for row in sources.framed(way.before, way.after)],
            [forced] * len(sources) if forced else None,
            beam_size=decoding.beam,
            length_penalty=decoding.length_penalty,
            max_input_length=0,
            min_decoding_length=len(forced) + int(least),
            max_decoding_length=len(forced) + int(limits.max()),
            callback=is_done if decoding.beam == 1 else None,
        )
        outputs = [result.hypotheses[0][len(forced) :] for result in results]
        return [
            None if row in abandoned else [self._numbers[piece] for piece in output[: limits[row]]]
            for row, output in enumerate(outputs)
        ]


def can_follow(decoding: DecodingSettings) -> bool:
    """Return whether CTranslate2 searches as we do. It cannot seed a batch, and stops by count."""
    return not decoding.temperature and (decoding.beam == 1 or decoding.stop == "count")


def _ends_in_a_loop(tokens: list[int]) -> bool:
    """It follows the rule of our own search."""
    last = tokens[-LOOP:]
    return any(tokens[-LOOP - shift : -shift] == last for shift in range(1, LOOP + 1))
