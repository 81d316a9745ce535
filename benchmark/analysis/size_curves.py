"""How much data is worth paying for."""

import math
from collections.abc import Sequence

from damt_bench.analysis.summary import Records, over_seeds
from damt_bench.analysis.task_results import WITHOUT_PAIRS, ScoredSystem, TaskResults
from damt_bench.datasets.task_data import Resource
from damt_bench.metrics.metric_registry import described
from damt_bench.reports.advice import CurveAnswer, Need, Scale, Size, curve_text
from damt_bench.scoring.judgement import MARGIN, Finding


def curve(task: TaskResults) -> Records:
    """Yield a point for each system, with its paired gain over the size before it."""
    measured = {metric: task.measured(metric) for metric in task.metrics}
    for system in task.systems:
        sizes = _scored_sizes(task, system.label)
        step = None
        if system in sizes[1:]:
            step = task.tests().difference(system.name, sizes[sizes.index(system) - 1].name)
        record = {
            **task.name._asdict(),
            "vary": task.varied(system) or task.folder.manifest.terms.get("vary", ""),
            **system.first.model_dump(include={"method", "label", "size"}),
            "words": system.mean("size_words"),
            "seeds": len(system.rows),
            "status": system.status,
            **{metric: system.mean(metric) for metric in task.metrics},
            **{f"step_{key}": getattr(step, key, math.nan) for key in ("gain", "low", "high", "p")},
            "enough": system in sizes and system is _enough(task, _sound(sizes)),
            **over_seeds(task, system, task.baselines.get(system.name)),
        }
        for metric, names in measured.items():
            ends = (math.nan,) * 4
            if system.name in names:
                # Copying the input shares little of its noise with translating.
                peers = [one.name for one in task.scored if one.name in names and not one.is_floor]
                tests = task.tests(metric)
                paired = tests.paired_interval(system.name, peers or [system.name])
                ends = (*tests.interval(system.name), *paired)
            keys = (f"{metric}_{end}" for end in ("low", "high", "paired_low", "paired_high"))
            record.update(zip(keys, ends, strict=True))
        yield record


def curve_answers(task: TaskResults) -> Records:
    for label in task.by_label:
        if len(sizes := _sound(_scored_sizes(task, label))) > 1:
            found = _curve_answer(task, sizes)
            yield {
                "label": label,
                "answer": found.answer,
                "enough": found.enough and found.enough.lines,
                "passes_at": found.passes_at and found.passes_at.lines,
                "rival": found.rival,
                "text": curve_text(found),
            }


def least_as_good(task: TaskResults, sizes: Sequence[ScoredSystem]) -> ScoredSystem:
    """Return the smallest size whose whole interval lies within the margin of the best size.

    A size that does not beat the unadapted system never stands in for one that does.
    """
    best = max(sizes, key=task.merit)
    for system in sizes[: sizes.index(best)]:
        if _gains(task, system) and task.tests().judge(system.name, best.name).within_margin:
            return system
    return best


def scale_of(task: TaskResults, system: ScoredSystem) -> Scale:
    metric = task.primary
    margin = MARGIN * metric.point(system.mean(metric.name))
    return Scale(described(metric)["title"], metric.decimals, margin)


def _curve_answer(task: TaskResults, sizes: Sequence[ScoredSystem]) -> CurveAnswer:
    def size(system: ScoredSystem) -> Size:
        return Size(system.first.size or 0, system.mean("size_words"), task.varied(system))

    best, enough = max(sizes, key=task.merit), _enough(task, sizes)
    smaller = sizes[: sizes.index(best)]
    rival = _best_without_pairs(task) if task.varied(best) == Resource.IN_PARALLEL else None
    passing = [system for system in sizes if rival and _beats(task, system, rival)]
    answer: Need = "undecided"
    if enough is None:
        answer = "no gain"
    elif enough is not best or not smaller:
        answer = "enough"
    elif all(_beats(task, best, system) for system in smaller):
        answer = "more helps"
    return CurveAnswer(
        answer,
        scale_of(task, best),
        best.label,
        size(best),
        size(enough) if enough else None,
        best_is_largest=best is sizes[-1],
        one_seed=all(len(system.rows) == 1 for system in sizes),
        unadapted=start.name if (start := _start(task, best)) else "",
        rival=rival.name if rival else "",
        passes_at=size(passing[0]) if passing else None,
    )


def _enough(task: TaskResults, sizes: Sequence[ScoredSystem]) -> ScoredSystem | None:
    """Return the size to recommend, or None if no size scores above the unadapted system."""
    if not any(_gains(task, system) for system in sizes):
        return None
    return least_as_good(task, sizes)


def _start(task: TaskResults, system: ScoredSystem) -> ScoredSystem | None:
    """Return the better of the unadapted system and the system's own size 0."""
    starts = [other for other in task.by_label[system.label] if other.first.size == 0]
    # A curve over out-of-domain pairs varies the unadapted system too.
    if task.unadapted and task.unadapted.first.size is None:
        starts.append(task.unadapted)
    measured = task.measured(task.primary.name)
    return max((other for other in starts if other.name in measured), key=task.merit, default=None)


def _gains(task: TaskResults, system: ScoredSystem) -> bool:
    start = _start(task, system)
    return start is None or task.merit(system) > task.merit(start)


def _best_without_pairs(task: TaskResults) -> ScoredSystem | None:
    measured = task.measured(task.primary.name)
    systems = [
        system
        for system in _sound(task.scored)
        if system.tier == WITHOUT_PAIRS
        and system.name in measured
        and not system.is_floor
        and task.varied(system) != Resource.IN_PARALLEL
    ]
    return max(systems, key=task.merit, default=None)


def _scored_sizes(task: TaskResults, label: str) -> list[ScoredSystem]:
    measured = task.measured(task.primary.name)
    sizes = [system for system in task.by_label[label] if system.first.size is not None]
    return [system for system in sizes if system.name in measured]


def _sound(systems: Sequence[ScoredSystem]) -> list[ScoredSystem]:
    return [system for system in systems if system.status == "ok"]


def _beats(task: TaskResults, system: ScoredSystem, other: ScoredSystem) -> bool:
    return task.tests().judge(system.name, other.name).answer is Finding.BETTER
