"""The vector of each token of a sentence, from one layer of a pretrained encoder."""

import importlib.util
from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray

from damt_bench.base.errors import InputError
from damt_bench.base.models.checkpoint import Checkpoint, read_config
from damt_bench.base.models.hardware import best_device

_BATCH_TOKENS = 2048
# Byte-level vocabularies would need a space before each sentence.
_ENCODERS = ("bert", "distilbert", "xlm-roberta")


def check_encoder(model: str, layer: int) -> None:
    if importlib.util.find_spec("transformers") is None:
        raise InputError('bertscore needs transformers. In the clone: pip install ".[hf]"')
    config = read_config(model)
    if config.get("model_type") not in _ENCODERS:
        raise InputError(f"bertscore takes a model of type {', '.join(_ENCODERS)}, unlike {model}.")
    if not 1 <= layer <= (layers := config.get("num_hidden_layers", config.get("n_layers", 0))):
        raise InputError(f"{model} has the layers 1 to {layers}, and not {layer}.")
    Checkpoint.named(model)


class TokenEncoder:
    def __init__(self, model: str, layer: int) -> None:
        import transformers

        folder, logging = Checkpoint.named(model).folder, transformers.logging
        # It would list each weight of the layers that are left out.
        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            encoder = transformers.AutoModel.from_pretrained(
                folder, num_hidden_layers=layer, use_safetensors=True, dtype=torch.float32
            )
        finally:
            logging.set_verbosity(verbosity)
            logging.enable_progress_bar() if bars else None
        self._encoder = encoder.to(best_device()).eval()
        self._longest = min(
            self._tokenizer.model_max_length, encoder.config.max_position_embeddings
        )

    def vectors(self, lines: Iterable[str]) -> dict[str, NDArray[np.float32]]:
        """For each line, tokens by width, each of length 1. A line is cut at the model's limit."""
        distinct = list(dict.fromkeys(lines))
        stripped = [line.strip() for line in distinct]
        rows = self._tokenizer(stripped, truncation=True, max_length=self._longest)["input_ids"]
        waiting = sorted(zip(rows, distinct, strict=True), key=lambda entry: -len(entry[0]))
        found: dict[str, NDArray[np.float32]] = {}
        while waiting:
            count = max(1, _BATCH_TOKENS // len(waiting[0][0]))
            batch, waiting = waiting[:count], waiting[count:]
            ids = {"input_ids": [row for row, _ in batch]}
            padded = self._tokenizer.pad(ids, return_tensors="pt").to(self._encoder.device)
            with torch.inference_mode():
                states = self._encoder(**padded).last_hidden_state  # lines by tokens by width
            units = torch.nn.functional.normalize(states, dim=-1).cpu().numpy()
            found |= {line: it[: len(row)] for (row, line), it in zip(batch, units, strict=True)}
        return found
