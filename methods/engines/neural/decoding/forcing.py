"""What models predict for known translations, each token given the true ones before it."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from damt_bench.base.context import StepError, step_context
from damt_bench.base.models.hardware import autocast, threads_for
from damt_bench.base.options import SearchPrecision
from damt_bench.methods.engines.neural.backbone import Backbone, Prediction
from damt_bench.methods.engines.neural.batches import Batch, Route

Reading = TypeVar("Reading")
_CHUNK_PAIRS = 2000
_BATCH_TOKENS = 1024  # Each has a score for the whole vocabulary.


def read_predictions(
    backbones: Sequence[Backbone],
    route: Route,
    pairs: Iterable[tuple[str, str]],
    precision: SearchPrecision,
    read: Callable[[list[Prediction]], Reading],
) -> Iterator[Reading]:
    """Score known translations, and yield what `read` keeps of each batch's predictions.

    The backbones share their tokenisers. Pairs with an empty or too long side are left out,
    and counted.
    """
    first = backbones[0]

    def predict(batch: Batch) -> Reading:
        with torch.inference_mode():
            with autocast(first.device, precision):
                predictions = [backbone.predict(batch) for backbone in backbones]
            return read(predictions)

    stream, given, usable = iter(pairs), 0, 0
    with threads_for(first.device, first.shares_threads) as threads:
        while chunk := list(itertools.islice(stream, _CHUNK_PAIRS)):
            batches = _batches(first, route, chunk)
            given += len(chunk)
            usable += sum(len(batch.target) for batch in batches)
            yield from threads.map(predict, batches)
    if not usable:
        raise StepError(f"Every pair is empty or longer than {first.max_tokens} subwords.")
    if usable < given:
        step_context().warn(
            f"{given - usable:,} of {given:,} pairs were left out as empty or longer than the "
            f"backbone's limit ({first.max_tokens} subwords)."
        )


def label_probabilities(prediction: Prediction) -> NDArray[np.float64]:
    """Return the probability that the model gave each true token."""
    scores = log_probabilities(prediction).gather(1, prediction.labels[:, None])
    return scores[:, 0].cpu().double().exp().numpy()


def log_probabilities(prediction: Prediction) -> Tensor:
    """Return log probabilities that are finite, even for a token that the model rules out."""
    return prediction.logits.log_softmax(1, dtype=torch.float32).clamp_(min=-100)


def _batches(backbone: Backbone, route: Route, pairs: Sequence[tuple[str, str]]) -> list[Batch]:
    reader, writer = backbone.tokenisers(route)
    sources, targets = zip(*pairs, strict=True)
    whole = Batch(route, reader.encode(sources), writer.encode(targets))
    lengths = np.stack([whole.source.lengths, whole.target.lengths])
    whole = whole.take(np.flatnonzero(((lengths > 0) & (lengths <= backbone.max_tokens)).all(0)))
    return whole.split(-(-whole.target_tokens // _BATCH_TOKENS)) if len(whole.target) else []
