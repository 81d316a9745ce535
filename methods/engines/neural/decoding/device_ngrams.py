"""An n-gram model's tables on a GPU, so that fused decoding never waits for the host."""

import torch
from torch import Tensor

from damt_bench.base.models.hardware import to_device
from damt_bench.methods.engines.ngram.automaton import NO_CONTEXT
from damt_bench.methods.engines.ngram.subwords import SubwordModel


class DeviceNgrams:
    """The twin of `SubwordModel`'s queries. No shape depends on a tensor's values."""

    def __init__(self, model: SubwordModel, device: torch.device) -> None:
        self._size, self._order = model.size, model.model.order
        self._start, self._device = int(model.start(1)[0]), device
        offsets, tokens, scores, targets = model.arcs_by_state
        fans = offsets[1:] - offsets[:-1]
        states = model.model.automaton.states
        self._offsets, self._fans = to_device(offsets, device), to_device(fans, device)
        self._tokens, self._scores = to_device(tokens, device).long(), to_device(scores, device)
        self._targets = to_device(targets, device).long()
        self._backoffs = to_device(states["backoff"].copy(), device)
        self._shorter = to_device(states["shorter"].copy(), device).long()
        self._places = torch.arange(int(fans[1:].max(initial=0)), device=device)
        owners = torch.arange(len(fans)).repeat_interleave(torch.from_numpy(fans)).to(device)
        self._keys, self._arc_of_key = (owners * self._size + self._tokens).sort()
        self._unigrams = self._scores[self._arc_of_key[: self._size]]

    def start(self, count: int) -> Tensor:
        return torch.full((count,), self._start, device=self._device)

    def advance(self, states: Tensor, tokens: Tensor) -> Tensor:
        after = states
        for context in reversed(self._contexts(states)):
            keys = context * self._size + tokens
            places = torch.searchsorted(self._keys, keys).clamp_(max=len(self._keys) - 1)
            after = self._targets[self._arc_of_key[places]].where(self._keys[places] == keys, after)
        return after

    def log_probabilities(self, states: Tensor) -> Tensor:
        """Start from the unigrams, and let ever longer contexts overwrite them."""
        contexts = self._contexts(states)[:-1]
        # Rows by vocabulary, with a spare column that takes the writes of absent arcs.
        rows = torch.nn.functional.pad(self._unigrams, (0, 1)).repeat(len(states), 1)
        for context in reversed(contexts):
            rows += self._backoffs[context, None]
            present = self._places < (self._fans[context] * (context != NO_CONTEXT))[:, None]
            arcs = (self._offsets[context, None] + self._places) * present
            rows.scatter_(1, self._tokens[arcs].where(present, self._size), self._scores[arcs])
        return rows[:, :-1]

    def _contexts(self, states: Tensor) -> list[Tensor]:
        """Ever shorter ones. The last is empty in every row."""
        contexts = [states]
        for _ in range(self._order - 1):
            contexts.append(self._shorter[contexts[-1]])
        return contexts
