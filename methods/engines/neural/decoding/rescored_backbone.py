"""Backbones under another scorer, seen as one backbone, so that more can be put over them."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import torch
from torch import nn

from damt_bench.base.models.hardware import to_device
from damt_bench.methods.engines.neural.backbone import Backbone, Prediction
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.scorer import Scorer, Scores
from damt_bench.methods.engines.neural.tokeniser import Tokeniser


class RescoredBackbone(Backbone):
    """A view for reading, of one route. Its parts share the first one's tokenisers."""

    def __init__(self, parts: Sequence[Backbone], make_scorer: Callable[[], Scorer]) -> None:
        super().__init__()
        self.parts, self._parts, self._make_scorer = nn.ModuleList(parts), parts, make_scorer
        self.max_tokens = parts[0].max_tokens
        self.eval()

    def tokenisers(self, route: Route) -> tuple[Tokeniser, Tokeniser]:
        return self._parts[0].tokenisers(route)

    def scorer(self, route: Route) -> Scorer:
        return self._make_scorer()

    def predict(self, batch: Batch) -> Prediction:
        """Token by token, since a scorer offers nothing else."""
        scorer, device = self._make_scorer(), self.device
        targets = batch.target.framed(after=[scorer.end])
        labels, lengths = to_device(targets.tokens, device), targets.lengths
        scorer.start(batch.source)
        rows, steps, places = np.arange(len(targets)), [scorer.step(None)], [targets.offsets[:-1]]
        for position in range(1, lengths.max()):
            if len(going_on := np.flatnonzero(lengths[rows] > position)) < len(rows):
                rows = rows[going_on]
                scorer.reorder(to_device(going_on, device))
            # A scorer may write each step's scores over those of the last.
            steps[-1] = Scores(*(tensor.clone() for tensor in steps[-1]))
            places.append(targets.offsets[rows] + position)
            steps.append(scorer.step(labels[to_device(places[-1] - 1, device)]))
        order = to_device(np.argsort(np.concatenate(places)), device)
        scores, hidden = (torch.cat(tensors)[order] for tensors in zip(*steps, strict=True))
        return Prediction(scores, hidden, labels)

    @property
    def shares_threads(self) -> bool:
        return all(part.shares_threads for part in self._parts)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("Store the system that this is a view of.")

    save = load = _refuse
