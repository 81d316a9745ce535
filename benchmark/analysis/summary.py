"""Records of a task's scores: each system, each pair of systems, and each point of a curve."""

import math
from collections.abc import Iterator
from itertools import combinations
from statistics import fmean, stdev
from typing import Any

import numpy as np

from damt_bench.analysis.task_results import ScoredSystem, TaskResults
from damt_bench.metrics.metric_registry import described
from damt_bench.scoring.seeds import seed_interval
from damt_bench.scoring.significance import columns_of, holm

Records = Iterator[dict[str, Any]]
_COSTS = (
    *("updates", "seconds", "cpu_seconds", "tokens"),
    *("sentences_per_second", "translating_tokens", "megabytes"),
)


def describe_task(task: TaskResults) -> Records:
    changed = [
        f"{row.name}.txt"
        for system in task.scored
        for row, score in zip(system.rows, task.scores(system, "bleu").values(), strict=True)
        if not math.isclose(row.number("bleu"), score, abs_tol=0.01)
    ]
    signatures = {name: it.signature(task.scoring.test()) for name, it in task.metrics.items()}
    # Tables score the outputs afresh, whereas results.csv may hold TER split at spaces alone.
    rescored = "asian:no" in task.entry.signatures["ter"] and "asian:yes" in signatures["ter"]
    repeated = any(len(system.rows) > 1 for system in task.scored)
    yield {
        **task.name._asdict(),
        "split": task.entry.split,
        "test": f"{task.resampling()}{', with a t-test that adds the seeds' * repeated}",
        **{f"signature_{metric}": text for metric, text in signatures.items()},
        "changed_outputs": ", ".join(changed),
        "rescored_ter": rescored,
        "criterion": _criterion(task),
    }


def _criterion(task: TaskResults) -> str:
    """Folders of format 1 name none, as there was one only."""
    settings = task.folder.manifest.terms.get("settings", {})
    criterion = {"data": "in-dev", "metric": "bleu"} | settings.get("criterion", {})
    if criterion["data"] == "last":
        return "taking the last"
    data = {
        "in-dev": "in-domain dev pairs",
        "out-dev": "out-of-domain dev pairs",
        "round-trip": "a round trip of in-domain text",
    }
    return f"{task.metrics[criterion['metric']].title} on {data[criterion['data']]}"


def describe_metrics(task: TaskResults) -> Records:
    for metric in task.metrics.values():
        yield {**described(metric), "signature": metric.signature(task.scoring.test())}


def summarise(task: TaskResults) -> Records:
    untested = {column: math.nan for metric in task.metrics for column in columns_of(metric)}
    resamples = task.resampling().resamples
    for system in task.systems:
        row, baseline = system.first, task.baselines.get(system.name)
        out_bleu = task.score(system, "bleu", "out-test")
        yield {
            "system": system.name,
            **task.name._asdict(),
            **row.model_dump(include={"method", "label", "options", "backbone", "start", "size"}),
            "full_size": system in task.full_size,
            "tier": system.tier,
            "reads": " ".join(system.reads),
            "in_pairs": task.in_pairs(system),
            "pretraining_data": "unknown and unaudited" if system.pretrained else "",
            "status": system.status,
            "problem": _problem(system),
            "seeds": len(system.rows),
            "good_seeds": sum(row.status == "ok" for row in system.rows),
            **{metric: task.score(system, metric) for metric in task.metrics},
            "dev_bleu": task.score(system, "bleu", "dev"),
            "out_bleu": out_bleu,
            **{cost: system.mean(cost) for cost in _COSTS},
            **row.model_dump(include={"device", "translating_device"}),
            "trials": max(row.trials for row in system.rows),
            "scored_updates": _scored_updates(task, system),
            "is_unadapted": system is task.unadapted,
            "baseline": baseline.name if baseline else "",
            "resamples": resamples,
            **untested | task.differences.get(system.name, {}),
            "out_gain": out_bleu - task.score(baseline, "bleu", "out-test")
            if baseline
            else math.nan,
            **over_seeds(task, system, baseline),
        }


def pairwise(task: TaskResults, metric: str = "bleu") -> Records:
    """Every system against every other, corrected over all the pairs."""
    names = [system.name for system in task.full_size if system.name in task.measured(metric)]
    pairs = list(combinations(names, 2))
    tests = task.tests(metric, comparisons=len(pairs))
    found = [tests.difference(*pair) for pair in pairs]
    for (system, other), it, p_holm in zip(pairs, found, holm([it.p for it in found]), strict=True):
        yield {"system": system, "other": other, **it._asdict(), "p_holm": p_holm}


def over_seeds(
    task: TaskResults, system: ScoredSystem, baseline: ScoredSystem | None
) -> dict[str, float]:
    scores = {metric: task.scores(system, metric) for metric in task.metrics}
    low, high = np.clip(seed_interval(scores["bleu"]), *task.metrics["bleu"].bounds)
    gain_low, gain_high = (
        seed_interval(scores["bleu"], task.scores(baseline, "bleu"))
        if baseline
        else (math.nan, math.nan)
    )
    return {
        **{
            f"sd_{metric}": stdev(seeds.values()) if len(seeds) > 1 else math.nan
            for metric, seeds in scores.items()
        },
        "seeds_low": low,
        "seeds_high": high,
        "seeds_gain_low": gain_low,
        "seeds_gain_high": gain_high,
    }


def _scored_updates(task: TaskResults, system: ScoredSystem) -> float:
    counts = [task.folder.notes(row).get("updates in the scored direction") for row in system.rows]
    return fmean(count if isinstance(count, int) else math.nan for count in counts)


def _problem(system: ScoredSystem) -> str:
    if system.status == "ok":
        return ""
    return "; ".join(
        f"seed {row.seed} scored {row.number('bleu'):.2f} BLEU"
        if row.status == "ok"
        else f"seed {row.seed} {row.status} ({row.problem.rstrip('.') or 'no reason recorded'})"
        for row in system.rows
    )
