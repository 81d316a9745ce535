"""Methods built on the fixture suite, with the smoke preset's base model and little training."""

from damt_bench.base.locations import cache_folder
from damt_bench.execution.evaluation import evaluate
from damt_bench.execution.step_store import StepStore
from damt_bench.methods.core.workspace import Workspace
from damt_bench.planning.presets import resolve_settings
from damt_bench.testing import fixture_task

LAST = {"criterion": {"data": "last"}}
"""For tests of what training changes: by dev, so few updates may lose to the starting weights."""


def brief_workspace(data=None, *, updates=6, options=None, **settings):
    """With the default `updates`, it shares its steps with the contract test."""
    brief = {"adaptation": {"updates": updates, "generate_every": 1}}
    return Workspace(data or fixture_task(), resolve_settings("smoke", brief, settings), 1, options)


def value_of(step):
    return evaluate(step, StepStore(cache_folder()))


def record_of(step):
    value_of(step)
    return StepStore(cache_folder()).record(step.key)
