"""Fitting by the run's criterion."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.base.options import Options
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.neural_settings import Share
from damt_bench.methods.systems.system import System
from damt_bench.metrics.criterion import Judge


class FittingOptions(Options):
    out_dev_share: Share = 0.0
    """The share of out-of-domain pairs in the dev text that weights are fitted on."""

    def judge(self, task: Task, workspace: Workspace) -> Judge:
        """The run's criterion, on that mix."""
        if not self.out_dev_share:
            return workspace.judge
        if not len(task.out_dev.value):
            raise InputError(
                f"out_dev_share needs out-of-domain dev pairs, and {task.pair} {task.out_domain}:"
                f"{task.in_domain} has none. Name an out domain, as in --domains OUT:IN."
            )
        inputs = (workspace.dev, task.out_dev, self.out_dev_share)
        mixed = workspace.step(mix_dev_sets, *inputs, label="mix the dev sets", seeded=False)
        return Judge(mixed, workspace.judge.metric)


def mix_dev_sets(inside: Parallel, outside: Parallel, share: float) -> Parallel:
    """The most pairs that have this share, with none repeated."""
    parts = [(pairs, it) for pairs, it in ((inside, 1 - share), (outside, share)) if it]
    total, context = min(len(pairs) / it for pairs, it in parts), step_context()
    kept: list[tuple[str, str]] = []
    for pairs, it in parts:
        order = np.random.default_rng(0).permutation(len(pairs))
        kept += compress(pairs, order < max(1, round(total * it)))
    context.notes["dev pairs fitted on"] = len(kept)
    sources, targets = zip(*kept, strict=True)
    return Parallel(
        Text.write(sources, inside.source.language, context.folder),
        Text.write(targets, inside.target.language, context.folder),
    )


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
