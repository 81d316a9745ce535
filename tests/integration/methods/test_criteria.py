from dataclasses import replace

import pytest
from brief_systems import brief_workspace, record_of, value_of
from step_arguments import arguments

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.preparation.pair_filter import sound_pairs
from damt_bench.datasets.task_data import HeldOut, Resource
from damt_bench.methods.core.step import ancestry
from damt_bench.methods.engines.neural.training.trainer import SCORED_UPDATES
from damt_bench.planning.presets import resolve_settings
from damt_bench.testing import fixture_task


def workspace_by(name, data=None):
    return brief_workspace(data, criterion={"data": name})


def training_of(system):
    return [step for step in ancestry([system]) if step.label.endswith(": train")][-1]


@pytest.mark.parametrize("name", ["in-dev", "out-dev", "round-trip", "last"])
@pytest.mark.parametrize("method", ["back", "ibt", "lm-fusion", "pb-out"])
def test_only_in_dev_reads_the_in_domain_pairs(name, method):
    assert (Resource.IN_DEV in workspace_by(name).system(method).reads) == (name == "in-dev")


def test_a_round_trip_is_made_on_text_that_training_does_not_see():
    workspace = workspace_by("round-trip")
    held, system = value_of(workspace.dev), workspace.system("copy")
    trained_on = value_of(arguments(training_of(system))["objectives"][1].pairs).target
    whole = fixture_task().in_mono_target
    assert len(whole) - len(trained_on) == len(whole) // 10 >= len(held) > 0
    assert set(held.target) <= set(whole) - set(trained_on)
    assert record_of(system).notes["learning_curve"][-1][1] > 0


def test_the_last_checkpoint_is_kept_without_a_check():
    notes = record_of(workspace_by("last").system("back")).notes
    assert "learning_curve" not in notes
    assert notes[SCORED_UPDATES] == 6


@pytest.mark.parametrize("name", ["out-dev", "round-trip"])
def test_a_criterion_without_its_data_is_refused(name, tmp_path):
    german, english = (Text.write([], code, tmp_path) for code in ("de", "en"))
    lacking = HeldOut(Parallel(german, english))
    with pytest.raises(InputError, match=f"criterion.data={name} needs"):
        workspace_by(name, replace(fixture_task(), out_dev=lacking, in_mono_target=english)).system(
            "finetune"
        )


def test_dev_finetune_never_chooses_on_the_pairs_that_it_trains_on():
    training = training_of(brief_workspace().system("dev-finetune"))
    trained_on, held = (
        arguments(training)["objectives"][0].pairs.value,
        arguments(training)["validation"].judge.pairs.value,
    )
    assert sorted([*trained_on, *held]) == sorted(fixture_task().in_dev.pairs)
    assert len(held) == round(len(fixture_task().in_dev.pairs) / 10)
    whole = arguments(training_of(workspace_by("last").system("dev-finetune")))["objectives"][
        0
    ].pairs.value
    assert whole == fixture_task().in_dev.pairs


@pytest.mark.parametrize("method", ["back", "tagged-back", "ibt+back", "pb-back", "rnn+pb-back"])
def test_back_translations_are_filtered_by_default(method):
    steps = ancestry([brief_workspace().system(method)])
    assert [arguments(step)["strict"] for step in steps if step.function is sound_pairs] == [True]


@pytest.mark.parametrize("preset", ["base", "paper"])
def test_the_large_presets_leave_the_end_to_dev(preset):
    settings = resolve_settings(preset)
    for phase in (settings.base, settings.adaptation):
        assert phase.schedule == "inverse-sqrt"  # Any other would not have finished its decay.
        assert phase.updates >= 10 * phase.patience * phase.evaluate_every
