"""The code that only a GPU reaches, on a strict stand-in for one."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from brief_systems import brief_workspace, value_of
from extras import skip_without_extra_for
from random_backbones import ROUTE, fixture_batch, random_backbone
from stand_in_device import DEVICE, stand_in_device

from damt_bench.base.corpus import Parallel
from damt_bench.datasets.task_data import HeldOut
from damt_bench.methods.core.registry import all_methods
from damt_bench.methods.engines.neural.decoding.fusion import NgramScorer, subword_model
from damt_bench.methods.engines.neural.decoding.mixed_scorer import MixedScorer
from damt_bench.methods.engines.neural.decoding.search import beam_search, greedy_search
from damt_bench.methods.phrase_based.phrase_method import PhraseMethod
from damt_bench.methods.steps.held_out_text import hold_out
from damt_bench.testing import fixture_task

NEURAL = [
    name
    for name, method in all_methods().items()
    if method.__module__.startswith("damt_bench.")
    and not issubclass(method, PhraseMethod)
    and ".prompting." not in method.__module__
    and method.role != "floor"
]


@pytest.fixture(scope="module")
def own_cache(tmp_path_factory):
    """Steps that the CPU has stored would not run again."""
    return tmp_path_factory.mktemp("second-device")


@pytest.fixture(scope="module")
def short_task():
    def few(pairs, count):
        return Parallel(hold_out(pairs.source, count)[1], hold_out(pairs.target, count)[1])

    task = fixture_task(further=True)
    devs = {name: HeldOut(few(getattr(task, name).pairs, 3)) for name in ("in_dev", "out_dev")}
    text = hold_out(task.in_mono_target, 30)[1]
    return replace(task, in_mono_target=text, in_parallel=few(task.in_parallel, 30), **devs)


def test_it_refuses_what_cuda_refuses():
    with stand_in_device():
        here, there = torch.ones(2), torch.ones(2).to(DEVICE)
        assert (there + there).cpu().tolist() == [2, 2]
        for wrong in (lambda: here + there, lambda: here[there.long()], there.numpy):
            with pytest.raises((RuntimeError, TypeError)):
                wrong()


def test_it_refuses_the_gradients_of_a_gru_in_eval_mode():
    with stand_in_device():
        layer, given = torch.nn.GRU(2, 2).to(DEVICE), torch.ones(1, 2).to(DEVICE)
        layer.train()(given)[0].sum().backward()
        with pytest.raises(RuntimeError, match="training mode"):
            layer.eval()(given)[0].sum().backward()


@pytest.mark.parametrize(
    ("name", "backbone"), [*((name, "transformer") for name in NEURAL), ("ewc", "rnn")]
)
def test_every_neural_method_runs(name, backbone, short_task, own_cache, monkeypatch):
    skip_without_extra_for(name)
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(own_cache))
    small = {"batch_tokens": 64, "micro_batch_tokens": 64, "clip_norm": 1}
    workspace = brief_workspace(
        short_task,
        options={"ewc": {"fisher_batches": 2}},
        backbone=backbone,
        training={"updates": 2, **small},
        decoding={"beam": 2, "length_ratio": 0.1, "length_slack": 3},
        validation={"beam": 2, "length_ratio": 0.1, "length_slack": 3},
        adaptation={"updates": 6, "generate_every": 1},
    )
    step = workspace.system(name)
    with stand_in_device() as operations:
        system, before = value_of(step), operations.count
        assert len(system.translate(list(short_task.in_dev.pairs.source))) == 3
        assert operations.count > before


@pytest.mark.parametrize("beam", [1, 3])
def test_fused_search_gives_the_same_there_and_waits_once_in_eight_steps(beam):
    backbone, sources, limits = random_backbone(), fixture_batch().source, np.full(6, 32)
    ngrams = subword_model(backbone, ROUTE, fixture_task().in_mono_target, 4)

    def search():
        parts = [backbone.scorer(ROUTE), NgramScorer(ngrams, backbone.device)]
        scorer = MixedScorer(parts, [1.0, 0.5], "log-linear")
        with torch.inference_mode():
            if beam == 1:
                return list(greedy_search(scorer, sources, limits, least=limits))
            return list(beam_search(scorer, sources, limits, beam, least=limits))

    on_the_host = search()
    with stand_in_device() as operations:
        backbone.to(DEVICE)
        assert search() == on_the_host
    assert operations.waits <= 32 // 8 + 1
