"""Fitting on the in-domain dev set."""

from collections.abc import Callable, Sequence
from typing import Any

from damt_bench.datasets.corpus import Parallel
from damt_bench.methods.engines.context import step_context
from damt_bench.methods.engines.criterion import dev_bleu
from damt_bench.methods.method import Method
from damt_bench.methods.step import Step
from damt_bench.methods.system import System
from damt_bench.methods.workspace import Workspace


def best_on_dev(
    name: str, grid: Sequence[float], outputs_at: Callable[[float], list[str]], dev: Parallel
) -> float:
    """The value whose outputs have the highest BLEU, or the first of those that tie."""
    best, notes = grid[0], step_context().notes
    if len(grid) > 1:
        language = dev.target.language
        scores = {value: dev_bleu(outputs_at(value), dev.target, language) for value in grid}
        best = max(scores, key=scores.__getitem__)
        notes[f"dev BLEU by {name}"] = {f"{value:g}:": score for value, score in scores.items()}
    notes[name] = best
    return best


def fitting_step(
    workspace: Workspace, method: Method, trials: int, fit: Callable[..., System], *inputs: Any
) -> Step[System]:
    """`trials` counts the candidates that `fit` compares. A weight that it solves for is one."""
    system = workspace.step(fit, *inputs, label=f"{method.name}: fit", gpu=True)
    system.trials = trials
    return system
