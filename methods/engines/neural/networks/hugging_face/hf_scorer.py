"""Running a Hugging Face model step by step, with no wait for the device."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from damt_bench.base.models.hardware import to_device
from damt_bench.methods.engines.neural.networks.hugging_face.directions import Direction
from damt_bench.methods.engines.neural.networks.hugging_face.unpadded import (
    encode,
    logits_of,
)
from damt_bench.methods.engines.neural.networks.transformer.attention import Layout
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences

NEVER = -1e9  # Finite, so that a mixture may give it a weight of zero.


def banned_tokens(model: Any, end: int) -> list[int]:
    banned = model.generation_config.bad_words_ids or []
    return [word[0] for word in banned if len(word) == 1 and word[0] != end]


class HuggingFaceScorer:
    """The scorer of an encoder-decoder, over the cache of transformers."""

    def __init__(self, model: Any, direction: Direction, end: int) -> None:
        self._model, self._direction, self.end = model, direction, end
        self._banned = to_device(np.array(banned_tokens(model, end), np.int64), model.device)

    def start(self, sources: Sentences) -> None:
        framed = sources.framed(self._direction.before, self._direction.after)
        source = Layout(framed, self._model.device)
        encoded = encode(self._model, source)
        self._encoded = source.padded(encoded[:, None])[:, 0]  # rows by tokens by width
        # Unless both masks have four dimensions, transformers reads them back at every step.
        self._present = source.listing.mask()
        self._origins = torch.arange(len(sources), device=self._encoded.device)
        self._cache: Any = None
        self._length = 0

    def step(self, previous: Tensor | None) -> Scores:
        if previous is None:
            start = to_device(np.array(self._direction.start), self._origins.device)
            tokens = start.repeat(len(self._origins), 1)
        else:
            tokens = previous[:, None]
        before, self._length = self._length, self._length + tokens.shape[1]
        earlier = self._present.new_ones(1, 1, tokens.shape[1], self._length).tril_(before)
        decoded = self._model.get_decoder()(
            input_ids=tokens,
            attention_mask=earlier,
            encoder_hidden_states=self._encoded,
            encoder_attention_mask=self._present,
            cache=self._cache,
            use_cache=True,
        )
        self._cache, hidden = decoded.cache, decoded.last_hidden_state[:, -1]
        scores = logits_of(self._model, hidden).log_softmax(-1, dtype=torch.float32)
        return Scores(scores.index_fill_(1, self._banned, NEVER), hidden)

    def reorder(self, rows: Tensor) -> None:
        origins = self._origins[rows]
        # A beam's rows mostly move within their sentence, which leaves the source as it is.
        # On a GPU, copying it anyway costs less than waiting to find that out.
        moved = rows.device.type != "cpu" or not torch.equal(origins, self._origins)
        if moved:
            self._origins = origins
            self._encoded, self._present = self._encoded[rows], self._present[rows]
        if self._cache is not None:
            (self._cache if moved else self._cache.self_attention_cache).reorder_cache(rows)
