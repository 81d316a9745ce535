import numpy as np
import pytest
import sacrebleu
import torch
from backbone_checks import (
    FORWARD,
    check_scorer_agrees_with_predict,
    dev_batch,
    dev_lines,
    value_of,
    workspace_on,
)

from damt_bench.base.errors import InputError
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.step import Given, ancestry
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.testing import fixture_task

UNTRAINED = {"pretraining": {"objective": "none"}}


@pytest.fixture(scope="module")
def untrained():
    return value_of(workspace_on("rnn", UNTRAINED).pretrained())


def test_its_scorer_agrees_with_predict(untrained):
    check_scorer_agrees_with_predict(untrained)


def test_padding_changes_nothing(untrained):
    batch = dev_batch(untrained)
    alone = [untrained.predict(batch.take(np.array([row]))).logits for row in range(6)]
    torch.testing.assert_close(untrained.predict(batch).logits, torch.cat(alone), atol=1e-4, rtol=0)


def test_a_low_precision_is_not_used(untrained):
    full, low = (
        untrained.generate(
            FORWARD, dev_lines()[0], DecodingSettings(beam=2, precision=precision)
        ).lines
        for precision in ("fp32", "bf16")
    )
    assert full == low


@pytest.mark.parametrize(
    ("method", "settings", "reason"),
    [
        ("dafe", {}, "no domain or task vectors"),
        ("unadapted", {"pretraining": {"objective": "masked-causal"}}, "no masked or causal"),
    ],
)
def test_what_it_cannot_do_is_refused(method, settings, reason):
    with pytest.raises(InputError, match=reason):
        workspace_on("rnn", settings).system(method)


@pytest.mark.slow
def test_rnn_pb_back_learns_to_translate():
    brief = {"base": {"updates": 100}, "adaptation": {"updates": 20}}
    system = value_of(workspace_on("transformer", brief).system("rnn+pb-back", teacher="pb-in"))
    sources, references = dev_lines(100)
    assert type(system.backbone).__name__ == "RecurrentBackbone"
    assert sacrebleu.corpus_bleu(system.translate(sources), [references]).score > 70


def test_a_reversed_system_reads_resources_under_their_real_names():
    data, reverse = fixture_task(), workspace_on("transformer").reversed()
    copy = reverse.system("copy")
    assert Resource.IN_MONO_SOURCE in copy.reads
    assert Resource.IN_MONO_TARGET not in copy.reads
    given = [p.value for step in ancestry([copy]) for p in step.parents if isinstance(p, Given)]
    assert data.in_mono_source in given
    assert data.out_parallel.reversed() in given
    assert data.in_mono_target not in given
    assert reverse.reversed().system("copy").key == workspace_on("transformer").system("copy").key
