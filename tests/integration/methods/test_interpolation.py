from dataclasses import replace

import numpy as np
import pytest
from brief_systems import brief_workspace, record_of, value_of

from damt_bench import InputError
from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.engines.neural.decoding.forcing import label_probabilities, read_predictions
from damt_bench.methods.interpolation.coverage import bigrams_of, coverage
from damt_bench.methods.steps.held_out_text import parts_of
from damt_bench.methods.systems.neural_system import NeuralSystem
from damt_bench.testing import fixture_task

METHODS = ["interp-linear", "interp-loglinear", "interp-weights", "interp-fillup"]


@pytest.fixture(scope="module")
def workspace():
    return brief_workspace(updates=70)


@pytest.fixture(scope="module")
def lines():
    data = fixture_task()
    return [*list(data.in_test.pairs.source)[:12], *list(data.out_test.pairs.source)[:4], ""]


def searching(system, beam):
    for model in [system, *getattr(system, "models", []), *vars(system).values()]:
        if isinstance(model, NeuralSystem):
            model.decoding = model.decoding.model_copy(update={"beam": beam})
    return system


@pytest.mark.parametrize(
    ("method", "options", "parent"),
    [
        *((method, {"weight": 0}, "unadapted") for method in [*METHODS[:3], "lm-fusion", "knn"]),
        *((method, {"weight": 1}, "finetune") for method in METHODS[:3]),
        ("interp-fillup", {"threshold": 0}, "finetune"),
        ("interp-fillup", {"threshold": 1.1}, "unadapted"),
    ],
)
def test_an_extreme_weight_gives_exactly_one_parent(workspace, lines, method, options, parent):
    parents = {name: value_of(workspace.system(name)) for name in ("unadapted", "finetune")}
    system = value_of(workspace.system(method, **options))
    for beam in (1, 3):
        outputs = {name: searching(it, beam).translate(lines) for name, it in parents.items()}
        assert outputs["unadapted"] != outputs["finetune"]
        assert searching(system, beam).translate(lines) == outputs[parent]


@pytest.mark.parametrize("method", METHODS[:2])
def test_a_model_mixed_with_itself_searches_as_it_does_alone(workspace, lines, method):
    mixed = searching(value_of(workspace.system(method, weight=0.5)), beam=3)
    inside = mixed.models[0] = mixed.models[1]
    assert mixed.translate(lines) == inside.translate(lines)


def test_linear_weights_minimise_dev_perplexity(workspace):
    step = workspace.system("interp-linear")
    system, dev = value_of(step), fixture_task().in_dev.pairs
    outside, inside = (
        np.concatenate(
            [
                *read_predictions(
                    [m.backbone], m.route, dev, "auto", lambda p: label_probabilities(*p)
                )
            ]
        )
        for m in system.models
    )
    shares = np.linspace(0, 1, 101)
    best = shares[
        np.log(shares[:, None] * inside + (1 - shares[:, None]) * outside).sum(1).argmax()
    ]
    assert record_of(step).notes["weights"] == pytest.approx(
        {"out": 1 - best, "in": best}, abs=0.01
    )


def test_log_linear_weights_favour_the_in_domain_model(workspace):
    weights = record_of(workspace.system("interp-loglinear")).notes["weights"]
    assert weights["in"] > 2 * weights["out"] >= 0


@pytest.mark.parametrize(
    ("method", "fitted"),
    [
        ("interp-weights", "in-domain weight"),
        ("interp-fillup", "threshold"),
        ("lm-fusion", "language model weight"),
    ],
)
def test_the_best_of_the_counted_trials_is_kept(workspace, method, fitted):
    step = workspace.system(method)
    notes = record_of(step).notes
    scores = notes[f"dev BLEU by {fitted}"]
    assert len(scores) == step.trials > 1
    assert scores[f"{notes[fitted]:g}:"] == max(scores.values()) > min(scores.values())


def test_averaging_gives_one_model_between_its_parents(workspace):
    steps = [workspace.system("interp-weights", weight=0.25)]
    steps += map(workspace.system, ("unadapted", "finetune"))
    merged, outside, inside = (value_of(step).backbone.state_dict() for step in steps)
    for name, tensor in merged.items():
        assert tensor.allclose(0.75 * outside[name] + 0.25 * inside[name], atol=1e-6)


def test_coverage_counts_bigrams_with_the_ends_of_the_line():
    known = bigrams_of(["The dose is low.", "low dose"])
    found = coverage(known, ["the dose is LOW .", "the dose", "dose the", "is low dose", ""])
    assert found.tolist() == [1, 1, 0, 0.75, 0]


def test_fill_up_chooses_for_each_sentence(workspace, lines):
    system = value_of(workspace.system("interp-fillup", threshold=0.9))
    covered = coverage(system.bigrams, lines) >= 0.9
    assert covered.any()
    assert not covered.all()
    both = (system.inside.translate(lines), system.outside.translate(lines))
    assert system.translate(lines) == np.where(covered, *both).tolist()


def test_without_pairs_the_in_domain_model_is_back_translated_and_says_so(workspace, tmp_path):
    none = Parallel(*(Text.write([], language, tmp_path) for language in ("de", "en")))
    lacking = brief_workspace(replace(fixture_task(), in_parallel=none), updates=70)
    for method in METHODS:
        step = lacking.system(method)
        assert step.key == workspace.system(method, in_model="back").key
        assert Resource.IN_PARALLEL not in step.reads
    assert "back-translation" in record_of(lacking.system("interp-fillup")).warnings[-1]
    inherited = record_of(workspace.system("unadapted")).warnings
    assert set(record_of(workspace.system("interp-fillup")).warnings) <= set(inherited)
    with pytest.raises(InputError, match="finetune needs in-parallel"):
        lacking.system("interp-linear", in_model="finetune")


def test_each_pooled_domain_can_have_a_model():
    step = brief_workspace().system("interp-linear", parts=True)
    weights = record_of(step).notes["weights"]
    assert list(weights) == ["out", "out/market", "out/harbour", "in"]
    assert sum(weights.values()) == pytest.approx(1)
    parts = parts_of(fixture_task().out_parallel).values()
    assert [pair for part in parts for pair in part] == list(fixture_task().out_parallel)
    with pytest.raises(InputError, match="needs pooled out domains"):
        brief_workspace(fixture_task(further=True)).system("interp-linear", parts=True)
