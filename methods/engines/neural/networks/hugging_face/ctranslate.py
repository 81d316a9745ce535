"""Searching with CTranslate2, which is faster than transformers wherever weights stay fixed."""

import copy
import json
import tempfile
import weakref
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from damt_bench.base.context import step_context
from damt_bench.base.extras import require_extra
from damt_bench.methods.engines.neural.decoding.search import LOOP, ends_in_a_loop
from damt_bench.methods.engines.neural.networks.hugging_face.directions import Direction
from damt_bench.methods.engines.neural.networks.hugging_face.hf_scorer import NEVER, banned_tokens
from damt_bench.methods.engines.neural.networks.hugging_face.hf_tokeniser import vocabulary_of
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.sentences import Integers, Sentences
from damt_bench.methods.engines.neural.training.changed_matrices import summed

# The converter for Marian takes <pad> to be last, all zeros and unused, and training undoes that.
_LOADERS = {
    "marian": "BartLoader",
    "mbart": "MBartLoader",
    "m2m_100": "M2M100Loader",
    "t5": "T5Loader",
    "mt5": "MT5Loader",
}
_converted: "weakref.WeakKeyDictionary[Any, tuple[object, dict[int, ConvertedModel]]]" = (
    weakref.WeakKeyDictionary()
)


class ConvertedModel:
    """A converted model on the CPU, in float32. Each of the step's threads may run a batch."""

    def __init__(self, folder: Path) -> None:
        require_extra("hf", "This model", "ctranslate2")
        import ctranslate2

        threads = step_context().threads
        self._engine = ctranslate2.Translator(
            str(folder), compute_type="float32", inter_threads=threads, intra_threads=1
        )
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
            if due and not step.is_last and ends_in_a_loop(torch.tensor([written[row]])):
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


def translator_of(model: Any, hf_tokeniser: Any, way: Direction) -> ConvertedModel:
    """Return the converted model. It is converted again whenever a weight has changed."""
    state = [(weight.data_ptr(), weight._version) for weight in model.parameters()]
    # Not every optimiser's kernel counts its changes, and a stale copy would only hold memory.
    if model.training or _converted.get(model, (None,))[0] != state:
        _converted.pop(model, None)
    translators = {} if model.training else _converted.setdefault(model, (state, {}))[1]
    if way.start[0] not in translators:
        with tempfile.TemporaryDirectory(dir=step_context().folder) as folder:
            convert(model, hf_tokeniser, way, Path(folder))
            translators[way.start[0]] = ConvertedModel(Path(folder))
    return translators[way.start[0]]


@torch.no_grad()
def convert(model: Any, hf_tokeniser: Any, way: Direction, folder: Path, **more: object) -> None:
    """Write the model in CTranslate2's format, and add `more` to its config.json."""
    require_extra("hf", "This model", "ctranslate2")
    from ctranslate2.converters import transformers as loaders

    kind, own_config = model.config.model_type, model.config
    model.config = copy.copy(own_config)  # The loaders read these two there, and write to it.
    model.config.normalize_before = model.config.normalize_embedding = kind != "marian"
    try:
        with summed(model):
            spec = getattr(loaders, _LOADERS[kind])().get_model_spec(model)
    finally:
        model.config = own_config
    projection = spec.decoder.projection
    if banned := banned_tokens(model, hf_tokeniser.eos_token_id):
        bias = projection.bias if projection.has_bias() else torch.zeros(len(projection.weight))
        projection.bias = bias.index_fill(0, torch.tensor(banned), NEVER)
    reads = _pieces(hf_tokeniser, False, len(model.get_encoder().embed_tokens.weight))
    writes = _pieces(hf_tokeniser, True, len(projection.weight))
    spec.register_source_vocabulary(reads)
    spec.register_target_vocabulary(writes)
    spec.config.unk_token, spec.config.eos_token = hf_tokeniser.unk_token, hf_tokeniser.eos_token
    spec.config.bos_token = spec.config.decoder_start_token = writes[way.start[0]]
    for name, value in more.items():
        spec.config.add_attribute(name, value)
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


def _pieces(hf_tokeniser: Any, target: bool, size: int) -> Sequence[str]:
    named = {number: piece for piece, number in vocabulary_of(hf_tokeniser, target).items()}
    return [named.get(number, f"<unused_{number}>") for number in range(size)]
