"""Fitting by the run's criterion."""

from collections.abc import Callable, Mapping, Sequence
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
from damt_bench.methods.steps.translating_steps import translate_candidate
from damt_bench.methods.systems.system import System
from damt_bench.metrics.criterion import Judge


class FittingOptions(Options):
    """The options of every method that fits a combination on dev."""

    out_dev_share: Share = 0.0
    """The share of out-of-domain pairs in the dev text that weights are fitted on."""

    def judge(self, task: Task, workspace: Workspace) -> Judge:
        """Return the run's criterion, on that mix of dev sets."""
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
    """Return the largest mix that has this share of `outside`, with no pair repeated."""
    shares = ((inside, 1 - share), (outside, share))
    parts = [(pairs, part) for pairs, part in shares if part]
    total, context = min(len(pairs) / part for pairs, part in parts), step_context()
    kept: list[tuple[str, str]] = []
    for pairs, part in parts:
        order = np.random.default_rng(0).permutation(len(pairs))
        kept += compress(pairs, order < max(1, round(total * part)))
    context.notes["dev pairs fitted on"] = len(kept)
    sources, targets = zip(*kept, strict=True)
    return Parallel(
        Text.write(sources, inside.source.language, context.folder),
        Text.write(targets, inside.target.language, context.folder),
    )


def best_on_dev(
    name: str, grid: Sequence[float], outputs_at: Callable[[float], list[str]], judge: Judge
) -> float:
    """Return the value whose outputs score best. A grid of one value needs no outputs."""
    if len(grid) > 1:
        return judge.best(name, {value: judge.score(outputs_at(value)) for value in grid})
    step_context().notes[name] = grid[0]
    return grid[0]


def fitting_step(
    workspace: Workspace, method: Method, trials: int, fit: Callable[..., System], *inputs: Any
) -> Step[System]:
    """Describe `fit(*inputs)`, which compares `trials` candidates. A solved weight is one."""
    label = f"{method.name}: fit"
    return workspace.step(fit, *inputs, label=label, seeded=False, gpu=True, trials=trials)


def fit_on_grid(
    workspace: Workspace,
    method: Method,
    name: str,
    grid: Sequence[float],
    judge: Judge,
    make: Callable[..., System],
    *inputs: Any,
    equals: Mapping[float, Step[System]] | None = None,
) -> Step[System]:
    """Return `make(*inputs, value)` for the value of the grid that is best on dev.

    Each value's translation of dev is a step. `equals` has the values at which the result is a
    system that exists already, whose translation is then shared.
    """
    assert isinstance(judge.pairs, Step)
    source, known = workspace.sides(judge.pairs)[0], equals or {}
    outputs, domains = {}, workspace.domain_runs(judge.pairs)
    for value in grid if len(grid) > 1 else ():
        label = f"{method.name}: translate dev at {name} {value:g}"
        if value in known:
            outputs[value] = workspace.translate_sources(known[value], judge.pairs, label)
        else:
            how = (source, workspace.pair.target, workspace.settings.protect_tags, domains)
            candidate = (make, (*inputs, value))
            outputs[value] = workspace.step(
                translate_candidate, *candidate, *how, label=label, gpu=True
            )
    return fitting_step(
        workspace, method, len(grid), _make_best, name, grid, outputs, judge, make, inputs
    )


def _make_best(
    name: str,
    grid: Sequence[float],
    outputs: Mapping[float, Text],
    judge: Judge,
    make: Callable[..., System],
    inputs: Sequence[Any],
) -> System:
    return make(*inputs, best_on_dev(name, grid, lambda value: list(outputs[value]), judge))
