"""Scores by what a system was adapted to and what it was tested on."""

import math
from collections.abc import Iterator, Sequence

from damt_bench.analysis.summary import Records
from damt_bench.analysis.task_results import ScoredSystem, SystemOn, TaskResults, judge_across
from damt_bench.scoring.judgement import Difference, Judgement

_UNTESTED = {**dict.fromkeys((*Difference._fields, "p_holm"), math.nan), "answer": ""}


def matrix(tasks: Sequence[TaskResults], metric: str) -> Records:
    """Yield each system's score on each test set, with its gain over the unadapted system."""
    if all(task.name.test_domain == task.name.in_domain for task in tasks):
        return
    for task in (task for task in tasks if metric in task.metrics):
        systems = [system for system in task.full_size if not system.first.domain_label]
        measured, start = task.measured(metric), task.unadapted
        tested = {}
        if start and start.name in measured:
            names = [system.name for system in systems if system.name in measured]
            pairs = [(name, start.name) for name in names if name != start.name]
            judgements = task.tests(metric, comparisons=len(pairs)).judge_together(pairs)
            tested = dict(zip((name for name, _ in pairs), judgements, strict=True))
        for system in systems:
            yield {
                "task": str(task.name),
                **task.name._asdict(),
                "label": system.label,
                "role": system.first.role,
                "status": system.status,
                "score": system.mean(metric),
                **(_columns(tested[system.name]) if system.name in tested else _UNTESTED),
            }


def questions(tasks: Sequence[TaskResults], metric: str) -> Records:
    """Yield the comparisons that Pham, Crego and Yvon (2021) ask of a system for many domains."""
    usable = [task for task in tasks if metric in task.metrics]
    for task in usable:
        asked = list(_questions(task, usable, metric))
        judgements = judge_across([(ours, other) for _, ours, other in asked], metric)
        for (question, ours, other), judgement in zip(asked, judgements, strict=True):
            yield {
                "task": str(task.name),
                **task.name._asdict(),
                "question": question,
                "label": ours.system.label,
                "other": other.system.label,
                **_columns(judgement),
            }


def _questions(
    task: TaskResults, tasks: Sequence[TaskResults], metric: str
) -> Iterator[tuple[str, SystemOn, SystemOn]]:
    knows_domains = {
        system.first.baseline
        for sibling in tasks
        for system in sibling.systems
        if system.first.domain_label and sibling.name.training == task.name.training
    }
    adapted = _adapted(task, metric)
    for system in adapted:
        ours = SystemOn(task, system)
        if question := system.first.domain_label:
            for labelled in (other for other in adapted if other.label == system.first.baseline):
                yield f"{question} label", ours, SystemOn(task, labelled)
            continue
        if system.label in knows_domains:
            pooled = [other for other in adapted if other.label not in knows_domains]
            for best in _best_like(system, task, pooled, metric):
                yield "unseen domain" if task.entry.is_other_domain else "pooling", ours, best
        for single in tasks:
            if _is_for_this_domain_alone(single, task):
                for best in _best_like(system, single, _adapted(single, metric), metric):
                    yield "one model for each domain", ours, best


def _adapted(task: TaskResults, metric: str) -> list[ScoredSystem]:
    measured = task.measured(metric)
    return [
        system for system in task.full_size if system.name in measured and not system.first.role
    ]


def _best_like(
    system: ScoredSystem, task: TaskResults, others: Sequence[ScoredSystem], metric: str
) -> list[SystemOn]:
    """Return the best of the other systems that is in this system's tier, if there is one."""
    direction = task.metrics[metric].direction
    peers = [
        other for other in others if other.tier == system.tier and not other.first.domain_label
    ]
    peers.sort(key=lambda other: -direction * other.mean(metric))
    return [SystemOn(task, best) for best in peers[:1]]


def _is_for_this_domain_alone(single: TaskResults, task: TaskResults) -> bool:
    """Return whether `single` adapts only to the domain of this test set, and `task` to several."""
    pair, out_domain, in_domain, test_domain = task.name
    return (
        not task.entry.is_other_domain
        and in_domain != test_domain
        and single.name == (pair, out_domain, test_domain, test_domain)
        and single.scoring.test().digest == task.scoring.test().digest
    )


def _columns(judgement: Judgement) -> dict[str, object]:
    return {
        **judgement.difference._asdict(),
        "p_holm": judgement.p,
        "answer": judgement.answer.value,
    }
