"""Whether a run's systems have become worse than an earlier run's, by paired tests."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from damt_bench.analysis.expectations import CheckResult
from damt_bench.analysis.result_frames import Frames
from damt_bench.analysis.task_results import ScoredSystem, SystemOn, TaskResults, judge_across
from damt_bench.base.errors import InputError
from damt_bench.reports.check_report import change_remark
from damt_bench.results.run_folder import RunFolder
from damt_bench.scoring.judgement import Finding, Judgement

WORST = 3


class _Change(NamedTuple):
    """A system of both runs, and the number of test sentences that it now translates otherwise."""

    new: ScoredSystem
    old: ScoredSystem
    sentences: int


def losses(run: RunFolder, earlier: RunFolder, margin: float) -> Iterator[CheckResult]:
    """Yield the checks of each system. `margin` is the greatest loss, in points, that may pass."""
    if run.path.resolve() == earlier.path.resolve():
        raise InputError(f"{run.path} cannot be worse than itself. Name an earlier run's folder.")
    after, before = (
        {task.name: task for task in Frames(side).all_tasks} for side in (run, earlier)
    )
    if not after.keys() & before.keys():
        raise InputError(f"{run.path} and {earlier.path} have no task in common, so none to check.")
    for name in before | after:
        old, new = before.get(name), after.get(name)
        if old and new and old.scoring.test().digest != new.scoring.test().digest:
            raise InputError(
                f"{run.path} and {earlier.path} have other test sets for {name}, so their outputs "
                "cannot be paired. Run the earlier system again on this one."
            )
        yield from _of_task(str(name), new, old, margin)


def _of_task(
    task: str, after: TaskResults | None, before: TaskResults | None, margin: float
) -> Iterator[CheckResult]:
    new, old = (
        {system.name: system for system in (side.systems if side else ())}
        for side in (after, before)
    )
    changes = []
    for name in old | new:
        status = new[name].status if name in new else "missing"
        if status != "ok":
            remark = "its run failed" if status == "failed" else status
            yield CheckResult(task, name, "no loss", math.nan, math.nan, False, remark)
        elif not (after and before) or name not in old:
            yield CheckResult(task, name, "", math.nan, math.nan, True, "new, so not compared")
        elif old[name].status == "failed":
            cure = "it failed in the earlier run, so run that again"
            yield CheckResult(task, name, "no loss", math.nan, math.nan, False, cure)
        elif count := _count_changed(after, before, new[name], old[name]):
            changes.append(_Change(new[name], old[name], count))
        else:
            same = "no sentence changed"
            yield CheckResult(task, name, "no loss", math.nan, math.nan, True, same)
    if after and before:
        yield from _tested(after, before, changes, margin)


def _count_changed(
    after: TaskResults, before: TaskResults, new: ScoredSystem, old: ScoredSystem
) -> int:
    """Count the sentences for which the two runs' seeds give outputs in other proportions."""
    now, then = (
        zip(*(task.lines(row.name) for row in system.rows), strict=True)
        for task, system in ((after, new), (before, old))
    )
    return sum(
        Counter(ours * len(theirs)) != Counter(theirs * len(ours))
        for ours, theirs in zip(now, then, strict=True)
    )


def _tested(
    after: TaskResults, before: TaskResults, changes: Sequence[_Change], margin: float
) -> Iterator[CheckResult]:
    task, total = str(after.name), after.folder.line_count(after.name, "test")
    judged = {metric: _judge(after, before, changes, metric, margin) for metric in before.metrics}
    for change in changes:
        name, has_failed = change.new.name, False
        for place, (metric, judgements) in enumerate(judged.items()):
            check, found = f"{name} {metric}", change.new.mean(metric)
            if (judgement := judgements.get(name)) is None:
                if name in before.measured(metric):
                    remark = "the two runs were not both scored by this metric in the same way"
                    yield CheckResult(task, check, "no loss", found, math.nan, False, remark)
                continue
            answer = judgement.answer
            fails = answer is Finding.WORSE or judgement.exceeds_margin(-judgement.lead)
            remark = change_remark(
                answer, judgement.p, judgement.margin, judgement.greatest_loss, fails
            )
            if place == 0:
                remark += f", {change.sentences:,} of {total:,} sentences changed"
            worst = _worst(after, before, change) if fails and not has_failed else ()
            moved, has_failed = judgement.difference.gain, has_failed or fails
            yield CheckResult(
                task, check, "no loss", found, moved, not fails, remark, worst, answer
            )


def _judge(
    after: TaskResults, before: TaskResults, changes: Sequence[_Change], name: str, margin: float
) -> dict[str, Judgement]:
    """Judge each changed system by one metric, corrected over those systems, as in a table."""
    metric, test = after.metrics.get(name), after.scoring.test()
    if metric is None or metric.signature(test) != before.metrics[name].signature(test):
        return {}
    now, then = after.measured(name), before.measured(name)
    pairs = {
        new.name: (SystemOn(after, new), SystemOn(before, old))
        for new, old, _ in changes
        if new.name in now and old.name in then
    }
    return dict(zip(pairs, judge_across(list(pairs.values()), name, margin), strict=True))


def _worst(after: TaskResults, before: TaskResults, change: _Change) -> list[dict[str, Any]]:
    """Return the sentences that lost most chrF2, in the first seed."""
    new, old = (
        task.metrics["chrf2"].of_sentences(task.measured("chrf2")[change.new.name][0])
        for task in (after, before)
    )
    texts = {
        "source": after.lines("source"),
        "reference": after.lines("reference"),
        "before": before.lines(change.old.first.name),
        "after": after.lines(change.new.first.name),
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
