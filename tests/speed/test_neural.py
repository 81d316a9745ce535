"""Training and generation with `--backbone transformer` at the size of `quick`, on one core.

Set DAMT_BENCH_SPEED_SUITE=starter to measure on real text.
"""

import copy
import os
import time
import timeit

import pytest
import torch
from benchmark_sizes import IS_TINY, sized
from torch.utils.flop_counter import FlopCounterMode

from damt_bench.base.context import StepContext, running
from damt_bench.base.models.hardware import autocast
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.networks.transformer.transformer_backbone import (
    TransformerBackbone,
)
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.methods.engines.neural.training.back_translation import BackTranslate
from damt_bench.methods.engines.neural.training.objectives import Denoise, Translate
from damt_bench.methods.engines.neural.training.trainer import Trainer
from damt_bench.planning.presets import resolve_settings

QUICK = resolve_settings("quick", {"backbone": "transformer"})
UPDATES = sized(8, 1) * QUICK.adaptation.generate_every


@pytest.fixture(scope="module")
def task(cache):
    suite, pair = (
        open_suite(os.environ.get("DAMT_BENCH_SPEED_SUITE", "fixture"), cache),
        Pair("de", "en"),
    )
    return suite.task(pair, *suite.default_tasks(pair)[0])


def seconds_to_train(backbone, objectives, folder, updates=UPDATES):
    with running(StepContext(folder, threads=1)):
        trainer = Trainer(
            backbone, objectives, QUICK.adaptation.model_copy(update={"updates": updates})
        )
        began = time.process_time()
        trainer.train()
    return time.process_time() - began


@pytest.fixture(scope="module")
def backbone(task, tmp_path_factory):
    """Trained until its outputs are about as long as its inputs."""
    vocabulary = SubwordVocabulary.learn(
        [task.out_mono_source, task.out_mono_target], QUICK.vocabulary
    )
    torch.manual_seed(1)
    model = TransformerBackbone(vocabulary, QUICK.model, ["de", "en"])
    both = [Translate(task.in_parallel_all, reverse=reverse) for reverse in (False, True)]
    seconds_to_train(model, both, tmp_path_factory.mktemp("warm-up"), sized(200, 4))
    return model


def test_supervised_and_ibt_updates(benchmark, backbone, task, tmp_path_factory):
    source, target, pairs = task.in_mono_source, task.in_mono_target, task.in_parallel
    cycles = {
        "supervised": [Translate(pairs), Translate(pairs, reverse=True)],
        "ibt": [
            Denoise(source),
            Denoise(target),
            BackTranslate(source, "en"),
            BackTranslate(target, "de"),
        ],
    }

    def measure():
        return {
            name: seconds_to_train(copy.deepcopy(backbone), cycle, tmp_path_factory.mktemp(name))
            for name, cycle in cycles.items()
        }

    seconds = benchmark.pedantic(measure)
    benchmark.extra_info["tokens_a_second"] = (
        UPDATES * QUICK.adaptation.batch_tokens / seconds["supervised"]
    )
    benchmark.extra_info["ibt_over_supervised"] = seconds["ibt"] / seconds["supervised"]
    print(benchmark.extra_info)
    assert IS_TINY or seconds["ibt"] < 1.5 * seconds["supervised"]


def test_share_of_the_matrix_rate(benchmark, backbone, task, tmp_path_factory):
    """Training's products a second, Muon's included, over those of one large product."""
    both = [Translate(task.out_parallel, reverse=reverse) for reverse in (False, True)]

    def train():
        return seconds_to_train(copy.deepcopy(backbone), both, tmp_path_factory.mktemp("rate"))

    with FlopCounterMode(display=False) as counter:
        train()
    rate = counter.get_total_flops() / benchmark.pedantic(train)
    matrix = torch.randn(1024, 1024)
    with autocast(matrix.device, "auto"):
        seconds = timeit.repeat(lambda: matrix @ matrix, timer=time.process_time, number=5)
    peak = 5 * 2 * 1024**3 / min(seconds)
    benchmark.extra_info.update(training_gflops=rate / 1e9, peak_gflops=peak / 1e9)
    print(benchmark.extra_info)
    assert IS_TINY or 0.1 < rate / peak < 1


@pytest.mark.parametrize("beam", [1, 5])
def test_generation(benchmark, backbone, task, tmp_path, beam):
    lines, decoding = (
        list(task.in_test.pairs.source)[: sized(None, 4)],
        QUICK.decoding.model_copy(update={"beam": beam}),
    )
    with running(StepContext(tmp_path, threads=1)):
        outputs = benchmark.pedantic(
            backbone.generate, (Route("de", "en"), lines, decoding), rounds=sized(3, 1)
        )
    benchmark.extra_info["sentences_a_second"] = len(lines) / benchmark.stats["min"]
    print(benchmark.extra_info)
    assert len(outputs.lines) == len(lines)
