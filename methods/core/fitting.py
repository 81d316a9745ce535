"""Fitting by the run's criterion."""

from collections.abc import Callable, Sequence
from typing import Any

from damt_bench.methods.core.method import Method
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.system import System
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.context import step_context
from damt_bench.methods.engines.criterion import Judge


def best_on_dev(
    name: str, grid: Sequence[float], outputs_at: Callable[[float], list[str]], judge: Judge
) -> float:
    """A grid of one value needs no outputs."""
    if len(grid) > 1:
        return judge.best(name, {value: judge.score(outputs_at(value)) for value in grid})
    step_context().notes[name] = grid[0]
    return grid[0]


def fitting_step(
    workspace: Workspace, method: Method, trials: int, fit: Callable[..., System], *inputs: Any
) -> Step[System]:
    """`trials` counts the candidates that `fit` compares. A weight that it solves for is one."""
    return workspace.step(fit, *inputs, label=f"{method.name}: fit", gpu=True, trials=trials)
