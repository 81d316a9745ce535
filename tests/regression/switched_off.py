"""Proof that the regression check can fail. `tox -e switched-off` runs it."""

import pytest
from mechanisms import MECHANISMS
from mechanisms.built import build

from damt_bench.execution.step_store import StepStore

# Many methods are built on these, each of which needs none of those after it.
SHARED = ["unadapted", "pb-concat", "finetune"]


def rebuilt(method, folder):
    """In this process and in a new store, since a step's key does not see a patch."""
    name, others, store = method.name, method.others, StepStore(folder / "cache")
    kept = SHARED[: SHARED.index(name)] if name in SHARED else SHARED
    for key in {step.key for other in kept if other in others for step in others[other].steps}:
        store.folder(key).parent.mkdir(parents=True, exist_ok=True)
        store.folder(key).symlink_to(method.store.folder(key))
    again = build([name], store, folder, method.server, others)[name]
    assert len(again.outputs) == len(again.data.in_test.pairs)
    return again


def test_the_check_fails_without_the_methods_own_contribution(method, monkeypatch, tmp_path):
    mechanism = MECHANISMS[method.name]
    mechanism.check(method)
    mechanism.switch_off(monkeypatch)
    again = rebuilt(method, tmp_path)
    with pytest.raises(AssertionError) as failure:
        mechanism.check(again)
    print(f"{method.name}: {str(failure.value).splitlines()[0]}")


@pytest.mark.parametrize("name", ["copy", "knn", "pb-linear2"])
def test_building_a_method_again_fails_nothing_by_itself(trained, name, tmp_path):
    MECHANISMS[name].check(rebuilt(trained[name], tmp_path))
