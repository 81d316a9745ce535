"""What step-by-step decoding keeps of the tokens that it has read."""

import torch
from torch import Tensor

from damt_bench.base.models.hardware import zero_padded
from damt_bench.methods.engines.neural.networks.transformer.attention import Listing, is_compiled


def for_reuse(heads: Tensor) -> Tensor:
    """Convert to float32 once, since the compiled kernels read that at every step."""
    return heads.float() if is_compiled(heads.device) else heads


class KeyValueCache:
    """One layer's keys and values in the order they were made. Reordering moves none of them."""

    def __init__(self) -> None:
        self._store = torch.empty(2, 0)
        self._used = 0

    def extended(self, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        """Add a step's keys and values, and return those of all steps."""
        first, last = self._used, self._used + len(keys)
        if last > self._store.shape[1]:
            grown = for_reuse(keys).new_empty((2, 2 * last + 32 * len(keys), *keys.shape[1:]))
            if first:
                grown[:, :first] = self._store[:, :first]
            self._store = grown
        self._store[0, first:last], self._store[1, first:last] = keys, values
        self._used = last
        return self._store[0], self._store[1]


class SearchRows:
    """For each row of a search: its source's tokens, and its own tokens in the caches."""

    def __init__(self, sources: Listing) -> None:
        self.sources = sources
        self.outputs = Listing(sources.slots[:, :0], torch.zeros_like(sources.counts))
        self._used = 0

    def __len__(self) -> int:
        return len(self.sources.counts)

    def grow(self) -> Tensor:
        """Give each row one more token, and return their positions, with any filler."""
        slots, positions = self.outputs
        fresh = torch.arange(self._used, self._used + len(self), device=positions.device)
        self.outputs = Listing(torch.cat([slots, fresh[:, None]], 1), positions + 1)
        positions = zero_padded(positions)
        self._used += len(positions)
        return positions

    def reorder(self, rows: Tensor) -> None:
        self.sources, self.outputs = self.sources.take(rows), self.outputs.take(rows)
