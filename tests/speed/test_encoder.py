"""Training the default of `quick` on one core, beside a plain torch loop over the same model.

It downloads the starter suite and the encoder, which is 0.6 GB.
"""

import copy
import time

import numpy as np
import pytest
import torch
from backbone_checks import value_of
from benchmark_sizes import IS_TINY, sized
from made_up_encoders import made_up_encoder

from damt_bench.base.context import StepContext, running
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.batches import Batch, Route, Sampler
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.engines.neural.training.trainer import Trainer
from damt_bench.planning.presets import resolve_settings
from damt_bench.testing import fixture_task

WARM_UP, UPDATES = sized((5, 15), (1, 1))


@pytest.fixture(scope="module")
def task(cache):
    if IS_TINY:
        return fixture_task()
    return open_suite("starter", cache).task(Pair("de", "en"), "software", "medical")


def our_rate(backbone, pairs, settings, folder):
    stamps = {}
    context = StepContext(
        folder, threads=1, progress=lambda done, _: stamps.update({done: time.process_time()})
    )
    with running(context):
        Trainer(backbone, [Translate(pairs)], settings).train()
    return UPDATES * settings.batch_tokens / (stamps[settings.updates] - stamps[WARM_UP])


def plain_rate(backbone, pairs, settings):
    """The plain loop scores the whole vocabulary, has no cache or int8, and steps with AdamW."""
    encode = backbone.vocabulary.encode
    whole = Batch(Route("de", "en"), encode(list(pairs.source)), encode(list(pairs.target)))
    sizes = whole.target.lengths + 1
    sampler = Sampler(np.arange(len(sizes)), sizes, settings.batch_tokens, 1, (0,))
    optimiser, stamps = torch.optim.AdamW(backbone.parameters(), 1e-4), {}
    for update in range(1, settings.updates + 1):
        with torch.autocast("cpu", torch.bfloat16, settings.precision == "bf16"):
            logits, _, labels = backbone.predict(whole.take(sampler.rows(update)))
            loss = torch.nn.functional.cross_entropy(logits, labels.long(), label_smoothing=0.1)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        stamps[update] = time.process_time()
    return UPDATES * settings.batch_tokens / (stamps[settings.updates] - stamps[WARM_UP])


@pytest.mark.parametrize("precision", ["bf16", "fp32"])
def test_training_beside_a_plain_loop(precision, benchmark, task, tmp_path, tmp_path_factory):
    adaptation = {"updates": WARM_UP + UPDATES, "precision": precision}
    layer = {"adaptation": adaptation}
    if IS_TINY:
        folder = made_up_encoder(tmp_path_factory.mktemp("encoder"), "xlm-roberta")
        layer["backbone"] = f"encoder:{folder}"
    settings = resolve_settings("quick", layer)
    start = value_of(Workspace(task, settings, seed=1).pretrained())
    pairs, training = task.out_parallel, settings.adaptation
    ours = benchmark.pedantic(our_rate, (copy.deepcopy(start), pairs, training, tmp_path))
    frozen = start.model.frozen
    frozen.shape = frozen.shape.model_copy(update={"frozen_int8": False})
    plain = plain_rate(start, pairs, training)
    benchmark.extra_info.update(tokens_a_second=ours, of_the_plain_loop=plain)
    print(benchmark.extra_info)
    assert IS_TINY or ours > plain
