"""Running a causal model, at once or step by step."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from damt_bench.base.models.hardware import to_device
from damt_bench.methods.engines.neural.networks.causal.framing import Frame
from damt_bench.methods.engines.neural.scorer import Scores
from damt_bench.methods.engines.neural.sentences import Sentences

_NEVER = -1e9  # Finite, so that a mixture may give it a weight of zero.


def run_model(model: Any, pick: Callable[[Tensor], Tensor], **inputs: Any) -> tuple[Any, Tensor]:
    """Return the model's output for the states that `pick` takes, and those states.

    Going through its own `forward` keeps whatever it does to its logits, such as capping them.
    """
    _widen_unless_autocast(model)
    picked = []

    def narrow(_: Any, arguments: tuple[Tensor]) -> tuple[Tensor]:
        picked.append(pick(arguments[0]))  # rows by positions by width, to tokens by width
        return (picked[0][None],)

    with model.get_output_embeddings().register_forward_pre_hook(narrow):
        return model(**inputs), picked[0]


def _widen_unless_autocast(model: Any) -> None:
    """Turn bf16 weights into float32 unless products are in bf16, or they would be far slower."""
    if not torch.is_autocast_enabled(model.device.type):
        with torch.inference_mode(False):
            for weight in model.parameters():
                if weight.dtype == torch.bfloat16:
                    weight.data = weight.data.float()


class CausalScorer:
    """The scorer of a causal model. After one of the `closing` tokens, only `end` can come."""

    def __init__(self, model: Any, frame: Frame, end: int, closing: list[int]) -> None:
        self._model, self._frame, self.end = model, frame, end
        self._closing = torch.tensor(closing, dtype=torch.long, device=model.device)

    def start(self, sources: Sentences) -> None:
        prompts = sources.framed(*self._frame)
        width = int(prompts.lengths.max())
        # Padding comes first, so that all rows go on at the same place.
        present = np.arange(width) >= width - prompts.lengths[:, None]  # rows by positions
        tokens = np.full(present.shape, self.end, np.int64)
        tokens[present] = prompts.tokens
        self._prompts = to_device(tokens, self._model.device)
        self._present = to_device(present, self._model.device).long()
        self._cache: Any = None

    def step(self, previous: Tensor | None) -> Scores:
        tokens = self._prompts if previous is None else previous[:, None]
        if previous is not None:
            self._present = torch.cat([self._present, torch.ones_like(tokens)], 1)
        output, hidden = run_model(
            self._model,
            lambda states: states[:, -1],
            input_ids=tokens,
            attention_mask=self._present,
            position_ids=(self._present.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :],
            cache=self._cache,
            use_cache=True,
        )
        self._cache = output.cache
        scores = output.logits[0].log_softmax(-1, dtype=torch.float32)
        if previous is not None and len(self._closing):
            closed = torch.isin(previous, self._closing)
            scores.masked_fill_(closed[:, None], _NEVER)
            scores[:, self.end].masked_fill_(closed, 0)
        return Scores(scores, hidden)

    def reorder(self, rows: Tensor) -> None:
        self._present = self._present[rows]
        if self._cache is None:
            self._prompts = self._prompts[rows]
        else:
            self._cache.reorder_cache(rows)
