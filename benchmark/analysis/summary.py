"""Records of a task's scores: one for each system, and one for each pair of systems."""

import json
import math
from collections.abc import Iterator
from itertools import combinations
from statistics import fmean, stdev
from typing import Any

import numpy as np

from damt_bench.analysis.rerun import commands_of
from damt_bench.analysis.task_results import ScoredSystem, TaskResults
from damt_bench.metrics.metric_registry import described
from damt_bench.results.local_paths import in_message, in_settings
from damt_bench.scoring.seeds import seed_interval
from damt_bench.scoring.significance import untested_columns

Records = Iterator[dict[str, Any]]
_COSTS = (
    *("updates", "seconds", "cpu_seconds", "gpu_seconds", "tokens", "trained_parameters"),
    *("sentences_per_second", "translating_tokens", "megabytes"),
)
_DESCRIPTION = {"method", "label", "role", "options", "chosen", "backbone", "start", "size"}
_DEV_DATA = {
    "in-dev": "in-domain dev pairs",
    "out-dev": "out-of-domain dev pairs",
    "round-trip": "a round trip of in-domain text",
}


def describe_task(task: TaskResults) -> Records:
    has_seeds = any(len(system.rows) > 1 for system in task.scored)
    seed_test = ", with a t-test that adds the seeds" if has_seeds else ""
    yield {
        **task.name._asdict(),
        "split": task.entry.split,
        "sentences": task.folder.line_count(task.name, "test"),
        "test": f"{task.resampling()}{seed_test}",
        **{f"signature_{name}": _signature(task, name) for name in task.metrics},
        "criterion": _criterion(task),
    }


def describe_metrics(task: TaskResults) -> Records:
    """Yield a record for each metric, with the primary one first."""
    asked = task.folder.manifest.settings.get("study", {}).get("metrics", ())
    for metric in sorted(task.metrics.values(), key=lambda metric: metric is not task.primary):
        yield {
            **described(metric),
            "primary": metric is task.primary,
            "minor": metric.minor and metric is not task.primary and metric.name not in asked,
            "signature": _signature(task, metric.name),
        }


def summarise(task: TaskResults) -> Records:
    untested = {
        key: value for name in task.metrics for key, value in untested_columns(name).items()
    }
    resamples = task.resampling().resamples
    for system in task.systems:
        baseline = task.baselines.get(system.name)
        out_before = baseline.mean("out_bleu") if baseline else math.nan
        yield {
            "system": system.name,
            **task.name._asdict(),
            **system.first.model_dump(include=_DESCRIPTION),
            "options_in_use": _options_in_use(task, system),
            "full_size": system in task.full_size,
            "tier": system.tier,
            "reads": " ".join(system.reads),
            "in_pairs": task.in_pairs(system),
            "in_pairs_from": " ".join(system.in_pairs_from),
            "pretraining_data": "unknown and unaudited" if system.pretrained else "",
            "status": system.status,
            "problem": _problem(system),
            "seeds": len(system.rows),
            "good_seeds": sum(row.status == "ok" for row in system.rows),
            **{
                name: system.mean(name) for name in (*task.metrics, "dev_bleu", "out_bleu", *_COSTS)
            },
            **system.first.model_dump(include={"device", "translating_device"}),
            "trials": max(row.trials for row in system.rows),
            "scored_updates": _scored_updates(task, system),
            "is_unadapted": system is task.unadapted,
            "baseline": baseline.name if baseline else "",
            "resamples": resamples,
            **untested | task.differences.get(system.name, {}),
            "out_gain": system.mean("out_bleu") - out_before,
            **over_seeds(task, system, baseline),
        }


def pairwise(task: TaskResults) -> Records:
    """Yield every system's test against every other, corrected over all the pairs."""
    measured = task.measured(task.primary.name)
    names = [system.name for system in task.full_size if system.name in measured]
    if pairs := list(combinations(names, 2)):
        judgements = task.tests(comparisons=len(pairs)).judge_together(pairs)
        for (system, other), judgement in zip(pairs, judgements, strict=True):
            yield {
                "system": system,
                "other": other,
                **judgement.difference._asdict(),
                "p_holm": judgement.p,
                "answer": judgement.answer.value,
            }


def over_seeds(
    task: TaskResults, system: ScoredSystem, baseline: ScoredSystem | None
) -> dict[str, float]:
    """Return each metric's deviation over seeds, and the primary one's intervals over them."""
    primary, scores = task.primary, {name: system.by_seed(name) for name in task.metrics}
    low, high = np.clip(seed_interval(scores[primary.name]), *primary.bounds)
    gain_low = gain_high = math.nan
    if baseline and (before := baseline.by_seed(primary.name)):
        gain_low, gain_high = seed_interval(scores[primary.name], before)
    return {
        **{
            f"sd_{name}": stdev(seeds.values()) if len(seeds) > 1 else math.nan
            for name, seeds in scores.items()
        },
        "seeds_low": low,
        "seeds_high": high,
        "seeds_gain_low": gain_low,
        "seeds_gain_high": gain_high,
    }


def _signature(task: TaskResults, metric: str) -> str:
    return in_message(task.metrics[metric].signature(task.scoring.test()))


def _criterion(task: TaskResults) -> str:
    # Folders of format 1 name no criterion, since there was only one.
    settings = task.folder.manifest.terms.get("settings", {})
    criterion = {"data": "in-dev", "metric": "bleu"} | settings.get("criterion", {})
    if criterion["data"] == "last":
        return "taking the last"
    name = criterion["metric"].partition(":")[0]
    title = described(task.metrics[name])["title"] if name in task.metrics else name
    return f"{title} on {_DEV_DATA[criterion['data']]}"


def _options_in_use(task: TaskResults, system: ScoredSystem) -> str:
    """Return, as JSON, every option of a system, including those that were left as they come."""
    resolved: dict[str, Any] = {}
    for command in commands_of(task.folder):
        resolved = next(iter(command.get("options", {}).get(system.label, ())), resolved)
    in_use = in_settings(resolved) | json.loads(system.first.options)
    if len({row.chosen for row in system.rows}) == 1:
        in_use |= json.loads(system.first.chosen)
    return json.dumps(in_use, sort_keys=True, ensure_ascii=False)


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
