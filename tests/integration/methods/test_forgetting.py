"""Remedies for forgetting, and methods over other methods' models."""

from dataclasses import replace

import pytest
import torch
from brief_systems import LAST, brief_workspace, record_of, value_of

from damt_bench import InputError
from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.task_data import HeldOut
from damt_bench.methods.engines.neural.decoding.forcing import log_probabilities, read_predictions
from damt_bench.methods.stacking.fitting import mix_dev_sets
from damt_bench.methods.systems.combined import MixedSystem
from damt_bench.testing import fixture_task


@pytest.fixture(scope="module")
def workspace():
    return brief_workspace(updates=70)


@pytest.fixture(scope="module")
def keeping_last():
    """On some processors, dev prefers the starting weights to a brief `distil` or `lora`."""
    return brief_workspace(updates=70, **LAST)


def drift(workspace, method, **options):
    """The divergence of its predictions from the base model's, on out-of-domain dev."""
    base, system = (
        value_of(workspace.system("unadapted")),
        value_of(workspace.system(method, **options)),
    )

    def divergence(predictions):
        before, after = map(log_probabilities, predictions)
        return (before.exp() * (before - after)).sum(1)

    models, pairs = [base.backbone, system.backbone], fixture_task().out_dev.pairs
    return float(
        torch.cat([*read_predictions(models, base.route, pairs, "fp32", divergence)]).mean()
    )


@pytest.mark.parametrize(
    ("method", "off", "on"),
    [
        ("ewc", {"strength": 0, "fisher_batches": 1}, {"strength": 10, "fisher_batches": 10}),
        ("distil", {"teacher_share": 0}, {"teacher_share": 0.7}),
    ],
)
def test_a_remedy_is_finetuning_when_off_and_forgets_less_when_on(keeping_last, method, off, on):
    plain = drift(keeping_last, "finetune")
    assert drift(keeping_last, method, **off) == pytest.approx(plain, rel=0.01)
    assert 0 < drift(keeping_last, method, **on) < 0.7 * plain


@pytest.mark.parametrize(
    ("method", "options", "parent"),
    [
        ("finetune+knn", {"weight": 0}, "finetune"),
        ("lm-fusion", {"weight": 0, "over": "lora"}, "lora"),
        ("interp-linear", {"weight": 0, "out_model": "lora"}, "lora"),
        ("interp-weights", {"weight": 1, "in_model": "lora"}, "lora"),
        ("knn", {"weight": 0, "over": "interp-linear"}, "interp-linear"),
        ("lm-fusion", {"weight": 0, "over": "finetune+knn"}, "finetune+knn"),
        ("interp-linear", {"weight": 0, "out_model": "finetune+knn"}, "finetune+knn"),
    ],
)
def test_any_methods_model_can_lie_under_another(workspace, keeping_last, method, options, parent):
    workspace = keeping_last if parent == "lora" else workspace
    lines = list(fixture_task().in_test.pairs.source)[:12]
    expected = value_of(workspace.system(parent)).translate(lines)
    assert expected != value_of(workspace.system("unadapted")).translate(lines)
    assert value_of(workspace.system(method, **options)).translate(lines) == expected


@pytest.mark.parametrize(
    "other", ["interp-fillup", "fuzzy-match", "pb-in", "source", "rnn+pb-back"]
)
def test_what_has_no_scores_is_refused_in_planning(workspace, other):
    with pytest.raises(InputError, match="gives no scores"):
        workspace.system("knn", over=other)


def test_weights_are_averaged_of_single_models_only(workspace):
    with pytest.raises(InputError, match="knn does not give one model"):
        workspace.system("interp-weights", in_model="knn")


def test_stepping_through_a_scorer_predicts_as_its_model_does(workspace):
    plain = value_of(workspace.system("finetune"))
    models = [plain.backbone, MixedSystem([plain], [1.0], "linear").backbone]
    pairs = list(fixture_task().in_dev.pairs)[:20]
    for whole, stepped in read_predictions(models, plain.route, pairs, "fp32", list):
        assert torch.equal(whole.labels, stepped.labels)
        assert torch.allclose(whole.hidden, stepped.hidden, atol=1e-3)
        assert torch.allclose(log_probabilities(whole), log_probabilities(stepped), atol=1e-3)


def test_a_mixture_is_fitted_on_the_neighbours_scores_too(workspace):
    step = workspace.system("interp-linear", in_model="knn")
    assert record_of(step).notes["weights"]["in"] > 0.9


def test_a_method_over_itself_is_refused():
    workspace = brief_workspace(options={"interp-weights": {"in_model": "interp-weights"}})
    with pytest.raises(InputError, match="built over itself"):
        workspace.system("interp-weights")


@pytest.mark.parametrize(("share", "counts"), [(0.5, (6, 6)), (0.2, (12, 3)), (1.0, (0, 6))])
def test_a_mixed_dev_set_has_the_stated_share(share, counts, tmp_path):
    def pairs(name, count):
        lines = [f"{name} {number}" for number in range(count)]
        return Parallel(Text.write(lines, "de", tmp_path), Text.write(lines, "en", tmp_path))

    mixed = list(mix_dev_sets(pairs("in", 12), pairs("out", 6), share))
    assert len(set(mixed)) == len(mixed)
    assert all(source == target for source, target in mixed)
    assert tuple(sum(it.startswith(name) for it, _ in mixed) for name in ("in", "out")) == counts


def test_out_of_domain_dev_text_gives_the_out_of_domain_model_more_weight(workspace):
    steps = [
        workspace.system("interp-linear", out_model="continue", out_dev_share=it)
        for it in (0, 0.5, 1)
    ]
    weights = [record_of(step).notes["weights"]["out"] for step in steps]
    assert weights == sorted(weights)
    assert weights[0] < weights[2]


def test_a_mix_needs_out_of_domain_dev_pairs(tmp_path):
    nothing = Parallel(Text.write([], "de", tmp_path), Text.write([], "en", tmp_path))
    workspace = brief_workspace(replace(fixture_task(), out_dev=HeldOut(nothing)))
    with pytest.raises(InputError, match="out_dev_share needs out-of-domain dev pairs"):
        workspace.system("knn", out_dev_share=0.5)
