"""How much data is worth paying for."""

import math
from collections.abc import Sequence

from damt_bench.analysis.summary import Records, over_seeds
from damt_bench.analysis.task_results import ScoredSystem, TaskResults
from damt_bench.results.record import FLOOR
from damt_bench.scoring.seeds import ALPHA

_UNITS = {"in-parallel": "pairs", "out-parallel": "out-of-domain pairs", "in-mono": "lines of text"}


def curve(task: TaskResults) -> Records:
    """A point for each system, with its paired gain over the size before it."""
    tests = {metric: task.tests(metric) for metric in task.metrics}
    for system in task.systems:
        sizes = _scored_sizes(task, system.first.label)
        is_point = system in sizes
        before = sizes[sizes.index(system) - 1] if is_point and system is not sizes[0] else None
        step = tests["bleu"].difference(system.name, before.name) if before else None
        record = {
            **task.name._asdict(),
            "vary": task.varied(system) or task.folder.manifest.terms.get("vary", ""),
            **system.first.model_dump(include={"method", "label", "size"}),
            "words": system.mean("size_words"),
            "seeds": len(system.rows),
            "status": system.status,
            **{metric: task.score(system, metric) for metric in task.metrics},
            **{f"step_{key}": getattr(step, key, math.nan) for key in ("gain", "low", "high", "p")},
            "enough": is_point and system is enough(task, sizes),
            **over_seeds(task, system, task.baselines.get(system.name)),
        }
        for metric, test in tests.items():
            have = [it.name for it in task.scored if it.name in task.measured(metric)]
            # Copying the input shares little of its noise with translating.
            peers = [name for name in have if name != FLOOR] or have
            alone = paired = (math.nan, math.nan)
            if system.name in have:
                alone, paired = test.interval(system.name), test.paired_interval(system.name, peers)
            ends = ("low", "high", "paired_low", "paired_high")
            record |= {
                f"{metric}_{end}": it for end, it in zip(ends, (*alone, *paired), strict=True)
            }
        yield record


def curve_answers(task: TaskResults) -> Records:
    without_pairs = [
        system
        for system in task.scored
        if (system.tier, system.status) == ("no in-domain pairs", "ok")
        and system.first.method != FLOOR
        and task.varied(system) != "in-parallel"
    ]
    rival = max(without_pairs, key=lambda it: task.score(it, "bleu"), default=None)
    for label in task.by_label:
        if len(sizes := _scored_sizes(task, label)) < 2:
            continue
        least, best = enough(task, sizes), best_size(task, sizes)
        if least is best:
            rising = ", and more may help" if best is sizes[-1] else ""
            text = f"{label} is best with {amount(task, best)}, and worse with less{rising}."
        else:
            text = (
                f"{label} needs only {amount(task, least)}: that is within the noise of its best, "
                f"at {best.first.size:,}."
            )
        if least is best is sizes[0]:
            text = f"{label} is best with the least that was tried, {amount(task, best)}."
        passing = None
        if rival and task.varied(least) == "in-parallel":
            passing = next((it for it in sizes if _beats(task, it, rival)), None)
            when = f"from {amount(task, passing)}" if passing else "at no size that was tried"
            text += f" It passes {rival.name}, the best system without pairs, {when}."
        if all(len(it.rows) == 1 for it in sizes):
            text += " This rests on one sample of the data: add seeds to draw others."
        yield {
            "label": label,
            "enough": least.first.size,
            "passes_at": passing.first.size if passing else None,
            "rival": rival.name if rival else "",
            "text": text,
        }


def best_size(task: TaskResults, sizes: Sequence[ScoredSystem]) -> ScoredSystem:
    return max(sizes, key=lambda system: task.score(system, "bleu"))


def enough(task: TaskResults, sizes: Sequence[ScoredSystem]) -> ScoredSystem:
    """The smallest size that the best does not beat significantly."""
    best = best_size(task, sizes)
    return next(system for system in sizes if not _beats(task, best, system))


def amount(task: TaskResults, system: ScoredSystem) -> str:
    words = system.mean("size_words")
    counted = "" if math.isnan(words) or not words else f" ({words:,.0f} words)"
    return f"{system.first.size:,} {_UNITS.get(task.varied(system), 'lines')}{counted}"


def _scored_sizes(task: TaskResults, label: str) -> list[ScoredSystem]:
    return [it for it in task.by_label[label] if it in task.scored and it.first.size is not None]


def _beats(task: TaskResults, system: ScoredSystem, other: ScoredSystem) -> bool:
    difference = task.tests("bleu").difference(system.name, other.name)
    return difference.gain > 0 and difference.p < ALPHA
