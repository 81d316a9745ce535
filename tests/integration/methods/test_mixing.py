import pytest
from brief_systems import brief_workspace
from extras import skip_without_extra_for
from step_arguments import arguments

from damt_bench.methods.core.step import ancestry
from damt_bench.methods.engines.neural.training.objectives import Denoise, Translate
from damt_bench.methods.steps.training_steps import train


def adaptation_objectives(system):
    last_training = [step for step in ancestry([system]) if step.function is train][-1]
    return arguments(last_training)["objectives"]


@pytest.mark.parametrize("method", ["copy", "dali", "back", "tagged-back"])
def test_every_maker_of_synthetic_pairs_can_be_tuned_alike(method):
    skip_without_extra_for(method)
    workspace = brief_workspace()
    plain = adaptation_objectives(workspace.system(method))
    tuned = adaptation_objectives(
        workspace.system(method, out_turns=2, synthetic_turns=5, noise=True)
    )
    assert [(objective.domain, objective.turns, objective.noise) for objective in plain] == [
        ("out", 1, None),
        ("in", 1, None),
    ]
    assert [(objective.domain, objective.turns, objective.noise) for objective in tuned] == [
        ("out", 2, None),
        ("in", 5, workspace.settings.noise),
    ]


@pytest.mark.parametrize("method", ["multitask", "dafe"])
def test_multitask_turns_go_to_the_objectives_that_they_name(method):
    tuned = adaptation_objectives(brief_workspace().system(method, out_turns=2, denoise_turns=5))
    assert [(type(objective), objective.domain, objective.turns) for objective in tuned] == [
        (Translate, "out", 2),
        (Denoise, "in", 5),
        (Denoise, "out", 1),
    ]
