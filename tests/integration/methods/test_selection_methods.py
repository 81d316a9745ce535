import itertools
from dataclasses import replace

import pytest
from brief_systems import brief_workspace, record_of, value_of
from step_arguments import arguments

from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.task_data import Resource
from damt_bench.testing import fixture_task

HIDDEN = 100


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """The fixture's task, with in-domain pairs that no ranker has seen as its selection pool."""
    task, folder = fixture_task(), tmp_path_factory.mktemp("pool")
    pairs = task.in_test.pairs
    sides = (pairs.source, pairs.target)
    pool = Parallel(*(Text.write(itertools.islice(s, HIDDEN), s.language, folder) for s in sides))
    return replace(task, selection_pool=pool)


def selection_of(system):
    training = system.parents[0]
    (objective,) = arguments(training)["objectives"]
    return objective.pairs


@pytest.mark.parametrize(
    ("method", "least", "most"),
    [
        ("moore-lewis", 90, 100),
        ("axelrod", 90, 100),
        ("tfidf-select", 90, 100),
        ("random-select", 0, 20),
    ],
)
def test_rankers_train_on_the_hidden_pairs_and_the_control_does_not(data, method, least, most):
    options = {name: {"fraction": 0.05} for name in ("moore-lewis", "axelrod", "tfidf-select")}
    system = brief_workspace(data, options=options).system(method)
    selected = list(value_of(selection_of(system)))
    assert len(selected) == 155
    assert set(selected) <= {*data.out_parallel, *data.selection_pool}
    assert least <= len(set(selected) & set(data.selection_pool)) <= most
    assert Resource.SELECTION_POOL in system.reads
    assert system.trials == 1


def test_the_cut_has_the_lowest_dev_perplexity_and_the_control_its_size(data):
    workspace = brief_workspace(data)
    system = workspace.system("moore-lewis")
    notes = record_of(selection_of(system)).notes
    assert notes["cut"] == min(notes["cut_curve"], key=lambda point: point[1])[0] < 1
    assert system.trials == len(notes["cut_curve"])
    assert (
        len(value_of(selection_of(workspace.system("random-select")))) == notes["pairs"]["selected"]
    )
    assert Resource.IN_MONO_SOURCE not in system.reads


def test_saturation_adds_a_part_of_the_rest(data):
    plain, saturated = (
        set(
            value_of(
                selection_of(brief_workspace(data).system("axelrod", fraction=0.05, saturate=on))
            )
        )
        for on in (False, True)
    )
    assert plain < saturated
    assert len(saturated) < len(data.out_parallel) / 2
