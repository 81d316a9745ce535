"""The contract that every method must keep, for the tests of its authors."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.task import Resource, TaskData
from damt_bench.execution.evaluation import evaluate
from damt_bench.execution.store import StepStore
from damt_bench.locations import cache_folder
from damt_bench.methods.engines.storage import load_value, save_value
from damt_bench.methods.registry import method_named
from damt_bench.methods.system import System
from damt_bench.methods.workspace import Workspace
from damt_bench.presets import resolve_settings

__all__ = ["check_method"]

# The smoke preset's base model, which translates, and only a few updates after it.
_BRIEF = {"adaptation": {"updates": 6, "generate_every": 1}}
_AWKWARD = ["", "   ", "<s> <unk> ||| ▁ </s>", "10⁶ IU", "Zzyzx"]


def fixture_task() -> TaskData:
    suite = open_suite("fixture", cache_folder())
    pair = suite.default_pairs()[0]
    return suite.task(pair, *suite.default_tasks(pair)[0])


def check_method(name: str, options: Mapping[str, Any] | None = None) -> None:
    """Build a registered method on the fixture suite, and raise AssertionError if it errs.

    It must read only what it declares, give N lines for N and blank for blank, and translate
    the same once saved, moved and loaded.
    """
    method, data = method_named(name), fixture_task()
    workspace = Workspace(data, resolve_settings("smoke", _BRIEF), seed=1)
    step = workspace.system(name, **(options or {}))
    # Every method may start from the shared model and stop on dev.
    allowed = {*method.reads, *method.optional, *workspace.base().reads, Resource.IN_DEV}
    _expect(step.reads <= allowed, f"{name} reads {', '.join(step.reads - allowed)} undeclared.")
    again = workspace.system(name, **(options or {}))
    _expect(again.key == step.key, f"{name} builds different steps each time, so none is reused.")

    system = evaluate(step, StepStore(cache_folder()))
    _expect(isinstance(system, System), f"{name} builds a {type(system).__name__}, not a System.")
    lines = [*list(data.in_dev.pairs.source)[:12], *_AWKWARD]
    outputs = system.translate(lines)
    _expect(len(outputs) == len(lines), f"{name} gives {len(outputs)} lines for {len(lines)}.")
    _expect(system.translate([]) == [], f"{name} gives lines for no input.")
    for line, output in zip(lines, outputs, strict=True):
        _expect("\n" not in output, f"{name} puts a line feed in its translation of {line!r}.")
        _expect(bool(line.strip()) or not output.strip(), f"{name} gives {output!r} for a blank.")

    with tempfile.TemporaryDirectory() as scratch:
        saved, moved = Path(scratch, "saved"), Path(scratch, "moved")
        save_value(system, saved)
        shutil.move(saved, moved)
        same = load_value(moved).translate(lines) == outputs
    _expect(same, f"{name} translates differently once saved and loaded.")


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)
