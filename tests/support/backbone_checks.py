"""Building on a backbone, and what every backbone must do."""

from dataclasses import replace

import torch

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.locations import cache_folder
from damt_bench.datasets.task_data import HeldOut
from damt_bench.execution.evaluation import evaluate
from damt_bench.execution.step_store import StepStore
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.planning.presets import resolve_settings
from damt_bench.testing import fixture_task

FORWARD = Route("de", "en")
BRIEF = {
    "training": {"updates": 5, "batch_tokens": 64, "generate_every": 1},
    "decoding": {"length_ratio": 0.5},
    "validation": {"length_ratio": 0.5},
}


def workspace_on(backbone, *layers, data=None):
    settings = resolve_settings("smoke", {"backbone": backbone}, *layers)
    return Workspace(data or fixture_task(), settings, seed=1)


def small_task(folder):
    """The fixture, with eight short lines of whatever is translated in training."""
    data = fixture_task()

    def few(text):
        return Text.write([line[:12] for line in list(text)[:8]], text.language, folder)

    def few_pairs(pairs):
        return Parallel(few(pairs.source), few(pairs.target))

    return replace(
        data,
        in_mono_source=few(data.in_mono_source),
        in_mono_target=few(data.in_mono_target),
        in_parallel=few_pairs(data.in_parallel),
        in_dev=HeldOut(few_pairs(data.in_dev.pairs)),
        out_dev=HeldOut(few_pairs(data.out_dev.pairs)),
    )


def value_of(step):
    return evaluate(step, StepStore(cache_folder()))


def dev_lines(count=6):
    pairs = fixture_task().in_dev.pairs
    return list(pairs.source)[:count], list(pairs.target)[:count]


def dev_batch(backbone, route=FORWARD):
    reader, writer = backbone.tokenisers(route)
    sources, targets = dev_lines()
    return Batch(route, reader.encode(sources), writer.encode(targets))


@torch.no_grad()
def check_scorer_agrees_with_predict(backbone):
    """Step by step, while the rows are repeated, shuffled within a sentence, and dropped."""
    batch = dev_batch(backbone)
    prediction = backbone.predict(batch)
    assert len(prediction.labels) == batch.target_tokens
    assert prediction.logits.shape[1] == len(backbone.tokenisers(FORWARD)[1].starts_word)
    firsts = torch.from_numpy(batch.target.offsets[:-1]) + torch.arange(len(batch.target))
    scorer = backbone.scorer(FORWARD)
    assert prediction.labels[-1] == scorer.end
    scorer.start(batch.source)
    places, previous = firsts, None
    for rows in ([0, 0, 3, 5, 1], [1, 0, 2, 3, 4], [4, 2, 0], [0, 1, 2]):
        scores, labels = scorer.step(previous), prediction.labels[places]
        expected = prediction.logits[places].log_softmax(1).gather(1, labels[:, None])
        close = {"atol": 1e-4, "rtol": 1e-4}
        torch.testing.assert_close(scores.hidden, prediction.hidden[places], **close)
        found = scores.log_probabilities.gather(1, labels[:, None])
        torch.testing.assert_close(found, expected, **close)
        scorer.reorder(torch.tensor(rows))
        places, previous = places[rows] + 1, labels[rows]
