"""Nearest-neighbour translation."""

import itertools
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat
from torch import Tensor

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.backbone import Prediction
from damt_bench.methods.engines.neural.decoding.datastore import Datastore, NeighbourScorer
from damt_bench.methods.engines.neural.decoding.forcing import label_probabilities, read_predictions
from damt_bench.methods.engines.neural.neural_settings import Share
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.ngram.mixture import likeliest_weights
from damt_bench.methods.engines.ngram.selection import take
from damt_bench.methods.stacking.fitting import FittingOptions, fitting_step
from damt_bench.methods.stacking.underlying_model import model_of
from damt_bench.methods.systems.combined import Rescored, Searchable, on_device, own_scorer
from damt_bench.methods.systems.system import System

COUNTS = (4, 8, 16, 32, 64)
# Distances depend on the model, so temperatures are in units of the mean distance on dev.
TEMPERATURES = (0.01, 0.03, 0.1, 0.3, 1.0)


class KnnOptions(FittingOptions):
    over: str = "unadapted"
    """The method whose model is searched."""
    k: Annotated[int, Field(ge=1, le=128)] | None = None
    """The number of neighbours. By default it is fitted on dev, as are the next two."""
    temperature: PositiveFloat | None = None
    """What their squared distances are divided by."""
    weight: Share | None = None
    """Their share of the probability."""
    entries: Annotated[int, Field(ge=1000)] = 2_000_000
    """The most target tokens to store, at 4 bytes times the model's width each. Search is
    exact, so its time grows with them. Beyond this, a random sample of the pairs is stored."""


@dataclass
class NeighbourSystem(Rescored):
    model: Searchable
    datastore: Datastore
    k: int
    temperature: float
    weight: float

    def training_text(self) -> list[str]:
        return [
            *super().training_text(),
            "Every target subword of the in-domain pairs, with the model's state before it. Their "
            "order spells nothing, but with the model and some effort sentences can be recovered.",
        ]

    def scorer(self) -> Scorer:
        self.datastore = self.datastore.to(self.model.backbone.device)
        fitted = (self.datastore, self.k, self.temperature, self.weight)
        return NeighbourScorer(own_scorer(self.model), *fitted)


def store_states(model: Searchable, pairs: Parallel, most: int) -> Datastore:
    context, writer = step_context(), model.backbone.tokenisers(model.route)[1]
    sizes = writer.encode_corpus(pairs.target, context.folder).lengths + 1
    # The sample is the same for every seed, so that they share one datastore of one model.
    order = np.random.default_rng(0).permutation(len(pairs))
    kept = order[np.cumsum(sizes[order]) <= most]
    if len(kept) < len(pairs):
        context.warn(f"knn.entries leaves room for {len(kept):,} of {len(pairs):,} pairs.")
    forced = ([on_device(model)], model.route, take(pairs, kept), model.decoding.precision)
    entries = read_predictions(*forced, lambda found: (found[0].hidden, found[0].labels))
    return Datastore.write(entries, context.folder)


def fit_neighbours(
    model: Searchable, datastore: Datastore, options: KnnOptions, dev: Parallel
) -> NeighbourSystem:
    """Fit k, the temperature and the weight by dev perplexity. One search serves all values."""
    backbone, counts = on_device(model), [options.k] if options.k else COUNTS
    datastore = datastore.to(backbone.device)

    def read(predictions: list[Prediction]) -> tuple[Tensor, Tensor, Tensor]:
        (prediction,) = predictions
        distances, tokens = datastore.nearest(prediction.hidden, max(counts))
        right = tokens == prediction.labels[:, None]
        return torch.from_numpy(label_probabilities(prediction)), distances.cpu(), right.cpu()

    batches = read_predictions([backbone], model.route, dev, model.decoding.precision, read)
    own, distances, right = map(torch.cat, zip(*batches, strict=True))
    unit = float(distances.mean()) or 1.0
    temperatures = (
        [options.temperature] if options.temperature else [unit * t for t in TEMPERATURES]
    )
    losses = {}
    for k, temperature in itertools.product(counts, temperatures):
        votes = ((distances[:, :k] / -temperature).softmax(1) * right[:, :k]).sum(1)
        both = np.stack([own.numpy(), votes.numpy()])
        weight = float(likeliest_weights(both)[1]) if options.weight is None else options.weight
        mixed = np.array([1 - weight, weight]) @ both
        losses[k, temperature, weight] = -np.log(mixed.clip(min=1e-30)).mean()
    k, temperature, weight = min(losses, key=losses.__getitem__)
    fitted = {"k": k, "temperature": temperature, "weight": weight, "entries": len(datastore)}
    step_context().notes["neighbours"] = fitted
    return NeighbourSystem(model, datastore, k, temperature, weight)


@register
class Knn(Method):
    """Mix the base model with the nearest neighbours in a datastore of the in-domain pairs."""

    name = "knn"
    citation = "Khandelwal, Fan, Jurafsky, Zettlemoyer and Lewis 2021"
    reads = {Resource.OUT_PARALLEL, Resource.IN_PARALLEL, Resource.IN_DEV}
    optional = {Resource.OUT_PARALLEL}
    departures = (
        "Keys are the decoder's final states. Search is exact, over at most `entries` tokens. "
        "k, temperature and weight give the lowest dev perplexity rather than the highest BLEU."
    )
    start = "base"
    gives = "scores"
    Options = KnnOptions
    options: KnnOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        options = self.options
        model = model_of(workspace, options.over, task.in_parallel)
        datastore = workspace.step(
            store_states,
            model,
            task.in_parallel,
            options.entries,
            label="knn: store states",
            seeded=False,
            gpu=True,
        )
        trials = (1 if options.k else len(COUNTS)) * (
            1 if options.temperature else len(TEMPERATURES)
        )
        inputs = (model, datastore, options, options.judge(task, workspace).pairs)
        return fitting_step(workspace, self, trials, fit_neighbours, *inputs)
