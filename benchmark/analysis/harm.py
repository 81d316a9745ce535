"""Whether a run's systems have become worse than an earlier run's, by paired tests."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from damt_bench.analysis.expectations import CheckResult
from damt_bench.analysis.loading import Frames
from damt_bench.analysis.task_results import ScoredSystem, TaskResults
from damt_bench.base.errors import InputError
from damt_bench.results.run_folder import RunFolder
from damt_bench.scoring.seeds import ALPHA
from damt_bench.scoring.significance import PairedTests

WORST = 3


def losses(run: RunFolder, earlier: RunFolder) -> Iterator[CheckResult]:
    if run.path.resolve() == earlier.path.resolve():
        raise InputError(f"{run.path} cannot be worse than itself. Name an earlier run's folder.")
    after, before = ({task.name: task for task in Frames(it).tasks} for it in (run, earlier))
    if not after.keys() & before.keys():
        raise InputError(f"{run.path} and {earlier.path} have no task in common, so none to check.")
    for name in {**before, **after}:
        old, new = before.get(name), after.get(name)
        if old and new and old.scoring.test().digest != new.scoring.test().digest:
            raise InputError(
                f"{run.path} and {earlier.path} have other test sets for {name}, so their outputs "
                "cannot be paired. Run the earlier system again on this one."
            )
        yield from _of_task(str(name), new, old)


def _of_task(
    task: str, after: TaskResults | None, before: TaskResults | None
) -> Iterator[CheckResult]:
    new, old = ({it.name: it for it in (side.systems if side else ())} for side in (after, before))
    changed = {}
    for name in {**old, **new}:
        status = new[name].status if name in new else "missing"
        was = old[name].status if name in old else "missing"
        if status in ("failed", "missing") or (status, was) == ("collapsed", "ok"):
            yield CheckResult(task, name, "no loss", math.nan, math.nan, False, status)
        elif was in ("failed", "missing"):
            yield CheckResult(task, name, "", math.nan, math.nan, True, "new")
        elif after and before and (count := _changed(after, before, new[name], old[name])):
            changed[name] = count
        else:
            yield CheckResult(
                task, name, "no loss", math.nan, math.nan, True, "no sentence changed"
            )
    if after and before and changed:
        yield from _tested(after, before, changed)


def _changed(after: TaskResults, before: TaskResults, new: ScoredSystem, old: ScoredSystem) -> int:
    """The sentences for which some seed's output is one that the other run lacks."""
    ours, theirs = (
        map(set, zip(*(task.lines(row.name) for row in system.rows), strict=True))
        for task, system in ((after, new), (before, old))
    )
    return sum(one != other for one, other in zip(ours, theirs, strict=True))


def _tested(
    after: TaskResults, before: TaskResults, changed: dict[str, int]
) -> Iterator[CheckResult]:
    """Each metric is corrected over the systems that changed, as in a table."""
    tables = {}
    for name, metric in after.metrics.items():
        signatures = {
            it.metrics[name].signature(it.scoring.test())
            for it in (after, before)
            if name in it.metrics
        }
        names = [it for it in changed if it in after.measured(name) and it in before.measured(name)]
        if names and len(signatures) == 1:
            systems, seeds = {}, {}
            for (side, task), system in itertools.product(
                {"new": after, "old": before}.items(), names
            ):
                key = f"{side} {system}"
                systems[key] = task.measured(name)[system]
                seeds[key] = [row.seed for row in _named(task, system).rows]
            tests = PairedTests(metric, systems, after.resampling(comparisons=len(names)), seeds)
            table = tests.table({f"new {it}": f"old {it}" for it in names})
            tables[name] = {it: table[f"new {it}"] for it in names}
    total = after.folder.line_count(after.name, "test")
    for system, count in changed.items():
        shown = False
        for name, table in tables.items():
            if system in table:
                gain, p = (table[system][f"{column}_{name}"] for column in ("gain", "p_holm"))
                is_loss = after.metrics[name].direction * gain < 0 and p < ALPHA
                yield CheckResult(
                    str(after.name),
                    f"{system} {name}",
                    "no loss",
                    after.score(_named(after, system), name),
                    gain,
                    not is_loss,
                    f"p = {p:.3f}"
                    + f", {count:,} of {total:,} sentences changed" * (name == "bleu" or is_loss),
                    _worst(after, before, system) if is_loss and not shown else (),
                )
                shown |= is_loss


def _named(task: TaskResults, name: str) -> ScoredSystem:
    return next(system for system in task.systems if system.name == name)


def _worst(after: TaskResults, before: TaskResults, name: str) -> list[dict[str, Any]]:
    """By chrF2, in the first seed."""
    new, old = (
        it.metrics["chrf2"].of_sentences(it.measured("chrf2")[name][0]) for it in (after, before)
    )
    texts = {
        "source": after.lines("source"),
        "reference": after.lines("reference"),
        "before": before.lines(_named(before, name).first.name),
        "after": after.lines(_named(after, name).first.name),
    }
    return [
        {
            "line": line + 1,
            **{key: lines[line] for key, lines in texts.items()},
            "chrf2": new[line] - old[line],
        }
        for line in np.argsort(new - old, kind="stable")[:WORST].tolist()
        if new[line] < old[line]
    ]
