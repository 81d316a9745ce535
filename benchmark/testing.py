"""The contract that every method must keep, for the tests of its authors."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from damt_bench.base.context import StepContext, running
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.locations import cache_folder
from damt_bench.base.stored_values import Stored, load_value, save_value
from damt_bench.datasets.suites.fixture import lexicon
from damt_bench.datasets.suites.opening import open_suite
from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.execution.evaluation import evaluate
from damt_bench.execution.executors.placement import Placement
from damt_bench.execution.step_store import StepStore
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import method_named, register
from damt_bench.methods.core.step import Given, Lazy, Step, replace_steps
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.systems.system import System
from damt_bench.planning.precision import precision_at
from damt_bench.planning.presets import resolve_settings, with_precision

__all__ = ["check_method"]

# The smoke preset's base model, which translates, and only a few updates after it.
_BRIEF = {"adaptation": {"updates": 6, "generate_every": 1}}
_AWKWARD = ["", "   ", "<s> <unk> ||| ▁ </s>", "10⁶ IU", "Zzyzx"]


def fixture_task(*, further: bool = False) -> TaskData:
    """Return the fixture suite's task. With `further`, it has every optional resource too."""
    suite = open_suite("fixture", cache_folder())
    pair = suite.default_pairs()[0]
    if further:
        data = suite.task(pair, "market", "clinic", extra_mono="in", selection_pool="harbour")
        terms, folder = lexicon(pair, "clinic"), data.in_parallel.source.path.parent
        sides = zip((terms, terms.values()), pair.languages, strict=True)
        source, target = (Text.write(*side, folder) for side in sides)
        return replace(data, glossary=Parallel(source, target))
    return suite.task(pair, *suite.default_tasks(pair)[0])


def check_method(
    method: type[Method] | str,
    options: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Build a method, or the one of that name, on the fixture suite. Raises AssertionError.

    It must read only what it declares, give N lines for N and blank for blank, and translate
    the same once saved, moved and loaded. `settings` are a study's, such as a `backbone`.
    """
    method = method_named(method) if isinstance(method, str) else register(method)
    name, further = method.name, {Resource.EXTRA_MONO, Resource.SELECTION_POOL, Resource.GLOSSARY}
    data = fixture_task(further=not further.isdisjoint(method.reads))
    resolved = resolve_settings("smoke", _BRIEF, settings or {})
    workspace = Workspace(data, with_precision(resolved, precision_at(Placement())), seed=1)
    step = workspace.system(name, **(options or {}))
    # Every method may start from the shared model and stop on dev.
    allowed = {*method.reads, *method.optional, *workspace.base().reads, Resource.IN_DEV}
    _expect(step.reads <= allowed, f"{name} reads {', '.join(step.reads - allowed)} undeclared.")
    again = workspace.system(name, **(options or {}))
    _expect(again.key == step.key, f"{name} builds different steps each time, so none is reused.")

    lines = [*list(data.in_dev.pairs.source)[:12], *_AWKWARD]
    with tempfile.TemporaryDirectory() as kept:
        saved, moved = Path(kept, "saved"), Path(kept, "moved")
        with tempfile.TemporaryDirectory() as scratch:
            system = _never_saved(step, Path(scratch))
            _expect(isinstance(system, System), f"{name} builds a {type(system).__name__}.")
            outputs = _checked_outputs(name, system, lines)
            save_value(system, saved)
        saved.rename(moved)
        same = load_value(moved).translate(lines) == outputs
    _expect(same, f"{name} translates differently once saved and loaded.")


def _never_saved(step: Step[System], scratch: Path) -> System:
    """Build the system without storing it, so that what `save` loses can be seen."""
    store = StepStore(cache_folder())

    def value_of(parent: Any) -> Any:
        if isinstance(parent, Lazy):
            evaluate(parent.step, store)
            return Stored(store.value_folder(parent.step.key), parent.step.key)
        return parent.value if isinstance(parent, Given) else evaluate(parent, store)

    inputs = replace_steps(step.inputs, value_of)
    with running(StepContext(scratch, step.seed or 0)):
        system = step.function(*inputs)
    return system.load() if isinstance(system, Stored) else system


def _checked_outputs(name: str, system: System, lines: list[str]) -> list[str]:
    outputs = system.translate(lines)
    strings = isinstance(outputs, list) and all(isinstance(output, str) for output in outputs)
    _expect(strings, f"{name} must give a list of strings.")
    _expect(len(outputs) == len(lines), f"{name} gives {len(outputs)} lines for {len(lines)}.")
    _expect(system.translate([]) == [], f"{name} gives lines for no input.")
    for line, output in zip(lines, outputs, strict=True):
        _expect("\n" not in output, f"{name} puts a line feed in its translation of {line!r}.")
        _expect(bool(line.strip()) or not output.strip(), f"{name} gives {output!r} for a blank.")
    return outputs


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)
