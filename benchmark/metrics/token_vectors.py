"""The vector of each token of a sentence, from one layer of a pretrained encoder."""

import functools
from collections import Counter
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np
import regex
import torch
from numpy.typing import NDArray

from damt_bench.base.errors import InputError
from damt_bench.base.extras import require_extra
from damt_bench.base.models.checkpoint import Checkpoint, read_config
from damt_bench.base.models.hardware import best_device
from damt_bench.base.models.transformers_files import open_tokeniser

_BATCH_TOKENS = 2048
# Byte-level vocabularies would need a space before each sentence.
_ENCODERS = ("bert", "distilbert", "xlm-roberta")


def check_encoder(model: str, layer: int) -> None:
    """Raise an error unless the model is an encoder with this layer and a tokeniser."""
    require_extra("hf", "bertscore", "transformers")
    config = read_config(model)
    if config.get("model_type") not in _ENCODERS:
        raise InputError(f"bertscore takes a model of type {', '.join(_ENCODERS)}, unlike {model}.")
    if not 1 <= layer <= (layers := config.get("num_hidden_layers", config.get("n_layers", 0))):
        raise InputError(f"{model} has the layers 1 to {layers}, and not {layer}.")
    _tokeniser_of(model)


def unreadable_share(model: str, lines: Iterable[str]) -> float:
    """Return the share of words in which the model's tokeniser finds its unknown token."""
    counts = Counter(word for line in lines for word in regex.findall(r"\p{L}[\p{L}\p{M}]*", line))
    if not counts:
        return 0.0
    tokeniser = _tokeniser_of(model)
    rows = tokeniser(list(counts), add_special_tokens=False, verbose=False)["input_ids"]
    is_unknown = (tokeniser.unk_token_id in row for row in rows)
    return sum(compress(counts.values(), is_unknown)) / counts.total()


@functools.lru_cache(maxsize=2)
def _tokeniser_of(model: str) -> Any:
    return open_tokeniser(Checkpoint.named(model).folder)


class TokenEncoder:
    """The first layers of a pretrained encoder."""

    def __init__(self, model: str, layer: int) -> None:
        import transformers

        folder, logging = Checkpoint.named(model).folder, transformers.logging
        # It would list each weight of the layers that are left out.
        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            encoder = transformers.AutoModel.from_pretrained(
                folder, num_hidden_layers=layer, use_safetensors=True, dtype=torch.float32
            )
        finally:
            logging.set_verbosity(verbosity)
            if bars:
                logging.enable_progress_bar()
        self._tokeniser = _tokeniser_of(model)
        self._encoder = encoder.to(best_device()).eval()
        self._longest = min(
            self._tokeniser.model_max_length, encoder.config.max_position_embeddings
        )

    def vectors(self, lines: Iterable[str]) -> dict[str, NDArray[np.float32]]:
        """Return each line's unit vectors, as tokens by width. It is cut at the model's limit."""
        distinct = list(dict.fromkeys(lines))
        stripped = [line.strip() for line in distinct]
        rows = self._tokeniser(stripped, truncation=True, max_length=self._longest)["input_ids"]
        waiting = sorted(zip(rows, distinct, strict=True), key=lambda entry: -len(entry[0]))
        found: dict[str, NDArray[np.float32]] = {}
        while waiting:
            count = max(1, _BATCH_TOKENS // len(waiting[0][0]))
            batch, waiting = waiting[:count], waiting[count:]
            ids = {"input_ids": [row for row, _ in batch]}
            padded = self._tokeniser.pad(ids, return_tensors="pt").to(self._encoder.device)
            with torch.inference_mode():
                states = self._encoder(**padded).last_hidden_state  # lines by tokens by width
            units = torch.nn.functional.normalize(states, dim=-1).cpu().numpy()
            for (row, line), padded_units in zip(batch, units, strict=True):
                found[line] = padded_units[: len(row)]
        return found
