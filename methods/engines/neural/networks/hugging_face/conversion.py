"""Converting a Hugging Face model to CTranslate2's format."""

import copy
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from damt_bench.base.context import step_context
from damt_bench.base.extras import require_extra
from damt_bench.methods.engines.neural.networks.hugging_face.converted_model import ConvertedModel
from damt_bench.methods.engines.neural.networks.hugging_face.directions import Direction
from damt_bench.methods.engines.neural.networks.hugging_face.hf_scorer import NEVER, banned_tokens
from damt_bench.methods.engines.neural.networks.hugging_face.hf_tokeniser import vocabulary_of
from damt_bench.methods.engines.neural.training.changed_matrices import summed

# The converter for Marian takes <pad> to be last, all zeros and unused, and training undoes that.
_LOADERS = {
    "marian": "BartLoader",
    "mbart": "MBartLoader",
    "m2m_100": "M2M100Loader",
    "t5": "T5Loader",
    "mt5": "MT5Loader",
}
_converted: "weakref.WeakKeyDictionary[Any, tuple[object, dict[object, ConvertedModel]]]" = (
    weakref.WeakKeyDictionary()
)


def translator_of(model: Any, hf_tokeniser: Any, way: Direction, int8: bool) -> ConvertedModel:
    """Return the converted model. It is converted again whenever a weight has changed."""
    state = [(weight.data_ptr(), weight._version) for weight in model.parameters()]
    # Not every optimiser's kernel counts its changes, and a stale copy would only hold memory.
    if model.training or _converted.get(model, (None,))[0] != state:
        _converted.pop(model, None)
    translators = {} if model.training else _converted.setdefault(model, (state, {}))[1]
    if (key := (way.start[0], int8)) not in translators:
        with tempfile.TemporaryDirectory(dir=step_context().folder) as folder:
            convert(model, hf_tokeniser, way, Path(folder), int8)
            translators[key] = ConvertedModel(Path(folder))
    return translators[key]


@torch.no_grad()
def convert(
    model: Any, hf_tokeniser: Any, way: Direction, folder: Path, int8: bool, **more: object
) -> None:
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
    if int8:  # Quantising scales the weights in place, and they are still the model's own.
        spec = copy.deepcopy(spec)
    spec.optimize("int8" if int8 else None)
    spec.save(str(folder))


def _pieces(hf_tokeniser: Any, target: bool, size: int) -> Sequence[str]:
    named = {number: piece for piece, number in vocabulary_of(hf_tokeniser, target).items()}
    return [named.get(number, f"<unused_{number}>") for number in range(size)]
