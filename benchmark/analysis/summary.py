"""Records of a task's scores: each system, each pair of systems, and each point of a curve."""

import math
from collections.abc import Iterator
from itertools import combinations
from statistics import stdev
from typing import Any

import numpy as np

from damt_bench.analysis.task_results import ScoredSystem, TaskResults
from damt_bench.scoring.metric_registry import described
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
    }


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
            "baseline": baseline.name if baseline else "",
            "resamples": resamples,
            **untested | task.differences.get(system.name, {}),
            "out_gain": out_bleu - task.score(baseline, "bleu", "out-test")
            if baseline
            else math.nan,
            **_over_seeds(task, system, baseline),
        }


def pairwise(task: TaskResults) -> Records:
    """BLEU of every system against every other, corrected over all the pairs."""
    names = [system.name for system in task.full_size if system.status != "failed"]
    pairs = list(combinations(names, 2))
    tests = task.tests("bleu", comparisons=len(pairs))
    found = [tests.difference(*pair) for pair in pairs]
    for (system, other), it, p_holm in zip(pairs, found, holm([it.p for it in found]), strict=True):
        yield {"system": system, "other": other, **it._asdict(), "p_holm": p_holm}


def curve(task: TaskResults) -> Records:
    tests = task.tests("bleu")
    for system in task.systems:
        low, high = tests.interval(system.name) if system in task.scored else (math.nan, math.nan)
        yield {
            **task.name._asdict(),
            "vary": task.folder.manifest.terms.get("vary", ""),
            **system.first.model_dump(include={"method", "label", "size"}),
            "seeds": len(system.rows),
            "status": system.status,
            **{metric: task.score(system, metric) for metric in task.metrics},
            "bleu_low": low,
            "bleu_high": high,
            **_over_seeds(task, system, task.baselines.get(system.name)),
        }


def _over_seeds(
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


def _problem(system: ScoredSystem) -> str:
    if system.status == "ok":
        return ""
    return "; ".join(
        f"seed {row.seed} scored {row.number('bleu'):.2f} BLEU"
        if row.status == "ok"
        else f"seed {row.seed} {row.status} ({row.problem.rstrip('.') or 'no reason recorded'})"
        for row in system.rows
    )
