"""The decoder states of known translations, and a scorer that consults the nearest ones."""

import math
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from damt_bench.methods.engines.neural.scorer import Scorer, Scores
from damt_bench.methods.engines.neural.sentences import Sentences

# A search holds the distances of one block of queries to one block of keys: 32 MB.
_QUERY_BLOCK = 512
_KEY_BLOCK = 16384


class Neighbours(NamedTuple):
    """Queries by neighbours, the nearest first."""

    distances: Tensor
    """Squared Euclidean."""
    tokens: Tensor


@dataclass(frozen=True)
class Datastore:
    """Decoder states and the tokens that followed them, for exact nearest-neighbour search.

    On a CPU the states are a mapped file, which need not fit in memory.
    """

    keys: Tensor
    squared_norms: Tensor
    tokens: Tensor

    @classmethod
    def write(cls, entries: Iterable[tuple[Tensor, Tensor]], folder: Path) -> Self:
        """Build it from batches of states, each with the tokens that followed them."""
        path, norms, tokens = folder / f"{uuid.uuid4().hex}.keys", [], []
        with path.open("wb") as file:
            for states, following in entries:
                keys = states.float().cpu()
                file.write(keys.numpy().tobytes())
                norms.append(keys.square().sum(1))
                tokens.append(following.cpu())
        mapped = np.memmap(path, np.float32, "c").reshape(sum(map(len, tokens)), -1)
        return cls(torch.from_numpy(mapped), torch.cat(norms), torch.cat(tokens))

    def __len__(self) -> int:
        return len(self.tokens)

    def to(self, device: torch.device) -> Self:
        return type(self)(*(array.to(device) for array in vars(self).values()))

    def nearest(self, states: Tensor, count: int) -> Neighbours:
        # Distances are small differences of large numbers, which bf16 would lose.
        with torch.autocast(states.device.type, enabled=False):
            found = [self._search(block, count) for block in states.float().split(_QUERY_BLOCK)]
        return Neighbours(*map(torch.cat, zip(*found, strict=True)))

    def _search(self, queries: Tensor, count: int) -> Neighbours:
        best, tokens = queries[:, :0], self.tokens.new_empty(len(queries), 0)
        for first in range(0, len(self), _KEY_BLOCK):
            block = slice(first, first + _KEY_BLOCK)
            distances = torch.addmm(
                self.squared_norms[block], queries, self.keys[block].T, alpha=-2
            )
            near, places = distances.topk(min(count, distances.shape[1]), largest=False)
            near, tokens = (
                torch.cat([best, near], 1),
                torch.cat([tokens, self.tokens[block][places]], 1),
            )
            best, places = near.topk(min(count, near.shape[1]), largest=False)
            tokens = tokens.gather(1, places)
        return Neighbours((best + queries.square().sum(1, keepdim=True)).clamp_(min=0), tokens)

    def save(self, folder: Path) -> None:
        """Entries go in the order of their tokens, and then of their keys.

        In the order of their making, or any that a seed gives, the tokens would spell the text.
        """
        keys, norms, tokens = (array.cpu().numpy() for array in vars(self).values())
        order = np.lexsort((keys[:, -1], keys[:, 0], norms, tokens))
        np.save(folder / "squared_norms.npy", norms[order])
        np.save(folder / "tokens.npy", tokens[order])
        with (folder / "keys.npy").open("wb") as file:
            header = np.lib.format.header_data_from_array_1_0(np.ascontiguousarray(keys))
            np.lib.format.write_array_header_1_0(file, header)
            for first in range(0, len(order), _KEY_BLOCK):
                file.write(keys[order[first : first + _KEY_BLOCK]].tobytes())

    @classmethod
    def load(cls, folder: Path) -> Self:
        paths = (folder / f"{name}.npy" for name in cls.__dataclass_fields__)
        return cls(*(torch.from_numpy(np.load(path, mmap_mode="c")) for path in paths))


class NeighbourScorer:
    """A scorer's probabilities, mixed with the tokens that followed the `k` nearest states."""

    def __init__(
        self, scorer: Scorer, datastore: Datastore, k: int, temperature: float, weight: float
    ) -> None:
        self._scorer, self._datastore, self.end = scorer, datastore, scorer.end
        self._k, self._temperature, self._weight = k, temperature, weight

    def start(self, sources: Sentences) -> None:
        self._scorer.start(sources)

    def step(self, previous: Tensor | None) -> Scores:
        scores, hidden = self._scorer.step(previous)
        if not self._weight:
            return Scores(scores, hidden)
        found = self._datastore.nearest(hidden, self._k)
        # Only the neighbours' tokens gain, so the rest of the vocabulary stays in logs.
        shares = (found.distances / -self._temperature).softmax(1)[:, None]
        votes = (shares * (found.tokens[:, :, None] == found.tokens[:, None])).sum(2)
        scores += math.log1p(-self._weight) if self._weight < 1 else -math.inf
        raised = scores.gather(1, found.tokens).logaddexp((self._weight * votes).log())
        return Scores(scores.scatter_(1, found.tokens, raised), hidden)

    def reorder(self, rows: Tensor) -> None:
        self._scorer.reorder(rows)
