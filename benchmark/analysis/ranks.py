"""One table over many tasks, from one run folder or several."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from damt_bench.analysis.task_results import ScoredSystem, gather
from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.files import digest_of
from damt_bench.metrics.metric_registry import described
from damt_bench.results.manifest import differences
from damt_bench.results.record import UNADAPTED
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_files import TaskName
from damt_bench.results.run_folder import RunFolder
from damt_bench.scoring.seeds import ALPHA

TIER_ORDER = ("no in-domain pairs", "in-domain pairs", "ceiling", "external")
COLUMNS = (
    "label tier mean_rank tasks mean_score mean_gain wins p_tasks critical_difference behind lacks"
)
_LEAST_TASKS = 6


def rank(
    runs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], metric: str = "bleu"
) -> pd.DataFrame:
    """A row for each system, by tier and then best first. One that lacks a task has no rank.

    The tasks, the metric and a signature are in the frame's `attrs`.
    """
    paths = [runs] if isinstance(runs, str | os.PathLike) else runs
    folders = [RunFolder.open(Path(path)) for path in paths]
    systems = gather(_merged_rows(folders))
    if not systems:
        raise InputError("These folders hold no results yet.")
    known = {
        it.name: it
        for folder in folders
        for task in folder.manifest.tasks
        for it in folder.scoring(task.name).metrics
    }
    if (metric := {"chrf": "chrf2"}.get(metric.lower(), metric.lower())) not in known:
        raise unknown_name("metric of these runs:", metric, known)
    # On a curve, the largest size comes last and stands for its label.
    systems.sort(key=lambda system: system.first.size or 0)
    tasks = list(dict.fromkeys(str(system.first.task) for system in systems))
    table = pd.DataFrame(np.nan, list(dict.fromkeys(it.first.label for it in systems)), tasks)
    tiers: dict[tuple[str, str], str] = {}
    for system in systems:
        place = system.first.label, str(system.first.task)
        table.loc[place] = math.nan if system.status == "failed" else system.mean(metric)
        tiers[place] = system.tier
    # A system that had pairs on any task is compared with those that had.
    tier_of = {
        label: max((it for (own, _), it in tiers.items() if own == label), key=TIER_ORDER.index)
        for label in table.index
    }
    unadapted = next((label for label in UNADAPTED if label in table.index), None)
    before = table.loc[unadapted].to_numpy() if unadapted else np.nan
    frame = pd.DataFrame(
        [
            {"tier": tier, **record}
            for tier in TIER_ORDER
            if (labels := [label for label in table.index if tier_of[label] == tier])
            for record in _ranked(table.loc[labels], before, known[metric].direction)
        ],
        columns=COLUMNS.split(),
    )
    frame.attrs = {
        "metric": described(known[metric]),
        "tasks": tasks,
        "unadapted": unadapted,
        "signature": _signature(folders, systems, metric),
    }
    return frame


def _ranked(scores: pd.DataFrame, before: Any, direction: int) -> Iterator[dict[str, Any]]:
    """`scores` is one tier's systems by tasks."""
    whole = scores.dropna()
    ranks = (-direction * whole).rank()
    means, (p, critical) = ranks.mean(axis=1), _test_over_tasks(ranks, whole)
    order = pd.DataFrame({"rank": means, "score": -direction * whole.mean(axis=1)})
    for label in order.sort_values(["rank", "score"]).index:
        yield {
            "label": label,
            "mean_rank": means[label],
            "tasks": len(whole.columns),
            "mean_score": whole.loc[label].mean(),
            "mean_gain": (whole.loc[label] - before).mean(skipna=False),
            "wins": int((ranks.loc[label] == ranks.min()).sum()),
            "p_tasks": p,
            "critical_difference": critical,
            "behind": bool(p < ALPHA and means[label] - means.min() > np.nan_to_num(critical)),
            "lacks": "",
        }
    for label in scores.index.difference(whole.index, sort=False):
        lacks = list(scores.columns[scores.loc[label].isna().to_numpy()])
        count = len(scores.columns) - len(lacks)
        yield {
            "label": label,
            "tasks": count,
            "wins": 0,
            "behind": False,
            "lacks": ", ".join(lacks),
        }


def _test_over_tasks(ranks: pd.DataFrame, scores: pd.DataFrame) -> tuple[float, float]:
    """As Demšar (2006) advises: a p-value, and Nemenyi's critical difference of mean ranks."""
    count, tasks = ranks.shape
    if count < 2 or tasks < _LEAST_TASKS:
        return math.nan, math.nan
    from scipy import stats

    if (scores.nunique() == 1).all():
        return 1.0, math.nan
    if count == 2:
        return float(stats.wilcoxon(*scores.to_numpy()).pvalue), math.nan
    p = float(stats.friedmanchisquare(*scores.to_numpy()).pvalue)
    q = stats.studentized_range.ppf(1 - ALPHA, count, np.inf) / math.sqrt(2)
    return p, float(q * math.sqrt(count * (count + 1) / (6 * tasks)))


def _merged_rows(folders: Sequence[RunFolder]) -> list[ResultRow]:
    rows: dict[tuple[TaskName, str], tuple[ResultRow, RunFolder]] = {}
    labels: dict[str, tuple[ResultRow, RunFolder]] = {}
    for folder in folders:
        for other in folders[: folders.index(folder)]:
            _refuse_unequal(other, folder)
        for row in folder.rows():
            first, where = labels.setdefault(row.label, (row, folder))
            twin, its_folder = rows.setdefault((row.task, row.name), (row, folder))
            if where is not folder and (first.method, first.options) != (row.method, row.options):
                raise InputError(
                    f"{where.path} and {folder.path} mean different systems by {row.label!r}: "
                    f"{first.method} with {first.options}, and {row.method} with {row.options}. "
                    "Give one another label, or leave its folder out."
                )
            if twin.status == "failed":
                rows[row.task, row.name] = row, folder
            elif twin.key != row.key and row.status != "failed":
                raise InputError(
                    f"{its_folder.path} and {folder.path} built {row.label} on {row.task} with "
                    "other code, libraries or precision. Run one of them again beside the other."
                )
    return [row for row, _ in rows.values()]


def _refuse_unequal(one: RunFolder, other: RunFolder) -> None:
    """Suites may differ, as they only say which tasks there are."""
    terms = [it.manifest.terms | {"suite": ""} for it in (one, other)]
    if changes := "; ".join(differences(terms[0], terms[1])):
        raise InputError(
            f"{one.path} (there) and {other.path} (here) were run on unequal terms: {changes}. "
            "Rank them apart, or run them again on the same terms."
        )
    theirs = {task.name: task for task in one.manifest.tasks}
    for task in (task for task in other.manifest.tasks if task.name in theirs):
        twin = theirs[task.name]
        if changed := [name for name, text in task.data.items() if twin.data.get(name) != text]:
            what = "test set" if any("in-test" in name for name in changed) else "training data"
            raise InputError(
                f"{one.path} and {other.path} have another {what} for {task.name} "
                f"({', '.join(changed)}). Rank them apart."
            )
        for name in task.signatures.keys() & twin.signatures.keys():
            if len({re.sub(r"version:.*", "", it.signatures[name]) for it in (task, twin)}) > 1:
                raise InputError(
                    f"{one.path} and {other.path} scored {task.name} by different {name}. "
                    f"Give both the same with `damt-bench report RUN --metrics {name}`."
                )


def _signature(folders: Sequence[RunFolder], systems: Sequence[ScoredSystem], metric: str) -> str:
    """Two tables with the same one compare."""
    terms = folders[0].manifest.terms
    tasks = {str(it.name): it for folder in folders for it in folder.manifest.tasks}
    data = {name: [text.sha256 for text in task.data.values()] for name, task in tasks.items()}
    studies = {folder.manifest.settings.get("study", {}).get("name", "") for folder in folders}
    seeds = sorted({row.seed for system in systems for row in system.rows})
    parts = {
        "study": (studies.pop() if len(studies) == 1 else "") or "none",
        "tasks": f"{len(tasks)}-{digest_of(data)[:8]}",
        "backbone": terms.get("backbone"),
        "terms": f"{terms.get('preset')}-{digest_of(terms | {'suite': ''})[:8]}",
        "seeds": ",".join(map(str, seeds)),
        "metric": metric,
        "version": version("damt-bench"),
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())
