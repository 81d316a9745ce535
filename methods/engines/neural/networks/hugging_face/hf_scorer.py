"""Running a Hugging Face model's two halves, at once or step by step."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from damt_bench.methods.engines.neural.hardware import to_device
from damt_bench.methods.engines.neural.networks.hugging_face.directions import Direction
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences

_NEVER = -1e9  # Finite, so that a mixture may give it a weight of zero.


def encode(model: Any, direction: Direction, sources: Sentences) -> tuple[Tensor, Tensor]:
    """The encoder's padded states, and which of them are no padding."""
    framed = sources.framed(direction.before, direction.after)
    tokens = framed.padded(model.config.pad_token_id)
    present = to_device(np.arange(tokens.shape[1]) < framed.lengths[:, None], model.device).long()
    states = model.get_encoder()(input_ids=to_device(tokens, model.device), attention_mask=present)
    return states.last_hidden_state, present


def logits_of(model: Any, hidden: Tensor) -> Tensor:
    """The model's own `forward` would score the padding too."""
    if getattr(model.config, "scale_decoder_outputs", False):
        hidden = hidden * hidden.shape[-1] ** -0.5
    logits: Tensor = model.lm_head(hidden)
    return logits + model.final_logits_bias if hasattr(model, "final_logits_bias") else logits


class HuggingFaceScorer:
    def __init__(self, model: Any, direction: Direction, end: int) -> None:
        self._model, self._direction, self.end = model, direction, end
        banned = model.generation_config.bad_words_ids or []
        self._banned = [word[0] for word in banned if len(word) == 1 and word[0] != end]

    def start(self, sources: Sentences) -> None:
        self._encoded, self._present = encode(self._model, self._direction, sources)
        self._origins = torch.arange(len(sources), device=self._encoded.device)
        self._cache: Any = None

    def step(self, previous: Tensor | None) -> Scores:
        if previous is None:
            tokens = self._origins.new_tensor(self._direction.start).repeat(len(self._origins), 1)
        else:
            tokens = previous[:, None]
        decoded = self._model.get_decoder()(
            input_ids=tokens,
            encoder_hidden_states=self._encoded,
            encoder_attention_mask=self._present,
            cache=self._cache,
            use_cache=True,
        )
        self._cache, hidden = decoded.cache, decoded.last_hidden_state[:, -1]
        scores = logits_of(self._model, hidden).log_softmax(-1, dtype=torch.float32)
        if self._banned:
            scores[:, self._banned] = _NEVER
        return Scores(scores, hidden)

    def reorder(self, rows: Tensor) -> None:
        origins = self._origins[rows]
        # A beam's rows mostly move within their sentence, which leaves the source as it is.
        moved = not torch.equal(origins, self._origins)
        if moved:
            self._origins = origins
            self._encoded, self._present = self._encoded[rows], self._present[rows]
        if self._cache is not None:
            (self._cache if moved else self._cache.self_attention_cache).reorder_cache(rows)
