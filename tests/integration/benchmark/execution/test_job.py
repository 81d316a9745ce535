"""What building a step records and releases."""

import sys
import types

import pytest

from damt_bench.base.context import StepError, step_context
from damt_bench.execution.evaluation import evaluate
from damt_bench.execution.step_store import StepStore
from damt_bench.methods.core.step import Step


def note(value, *parents):
    step_context().notes["pairs"] = value


def fail():
    raise StepError("out of memory")


def noting(label, value, *parents):
    return Step(note, (value, *parents), label=label)


def test_steps_that_write_the_same_note_lose_none(tmp_path):
    root, store = noting("select", 1), StepStore(tmp_path)
    top = noting(
        "train", 4, noting("filter", 2, root), noting("filter", 3, root), noting("copy", 4)
    )
    evaluate(top, store)
    assert store.record(top.key).notes == {
        "pairs": 4,
        "pairs (select)": 1,
        "pairs (filter)": 2,
        "pairs (filter, 2)": 3,
    }


def test_a_worker_frees_cached_gpu_memory_after_each_step(tmp_path, monkeypatch):
    freed = []
    cuda = types.SimpleNamespace(is_initialized=lambda: True, empty_cache=lambda: freed.append(1))
    steps = noting("train", 1), Step(fail, ())
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(cuda=cuda))
    evaluate(steps[0], StepStore(tmp_path))
    with pytest.raises(StepError, match="out of memory"):
        evaluate(steps[1], StepStore(tmp_path))
    assert len(freed) == 2
