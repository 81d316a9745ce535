"""One table over many tasks, from one run folder or several."""

import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from damt_bench.analysis.rerun import commands_of
from damt_bench.analysis.task_results import (
    TIERS,
    ScoredSystem,
    TaskResults,
    gather,
    primary_of,
    tasks_of,
    unadapted_among,
)
from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.files import digest_of
from damt_bench.metrics.metric_registry import described
from damt_bench.results.local_paths import in_settings
from damt_bench.results.manifest import differences
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_files import TaskName
from damt_bench.results.run_folder import RunFolder
from damt_bench.scoring.judgement import ALPHA

COLUMNS = """
    label tier mean_rank tasks mean_score mean_gain wins p_tasks critical_difference behind lacks
    collapsed
"""
_LEAST_TASKS = 6


def rank(
    runs: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], metric: str | None = None
) -> pd.DataFrame:
    """Return a row for each system, by tier and then best first. One that lacks a task has no rank.

    `metric` is by default the runs' primary one. The frame's `attrs` hold the tasks, the metric
    and a signature.
    """
    paths = [runs] if isinstance(runs, str | os.PathLike) else runs
    folders = [RunFolder.open(Path(path)) for path in paths]
    for one, other in combinations(folders, 2):
        _refuse_unequal(one, other)
    tasks = [task for folder in folders for task in tasks_of(folder, folder.rows())]
    if not tasks:
        raise InputError("These folders hold no results yet.")
    return ranking(tasks, primary_of(folders, metric))


def ranking(tasks: Sequence[TaskResults], metric: str) -> pd.DataFrame:
    known = {name: found for task in tasks for name, found in task.metrics.items()}
    if metric not in known:
        raise unknown_name("metric of these runs:", metric, known)
    # On a curve, the largest size comes last and stands for its label.
    systems = sorted(gather(_merged_rows(tasks)), key=lambda system: system.first.size or 0)
    largest: dict[str, dict[str, ScoredSystem]] = {}
    for system in systems:
        largest.setdefault(system.label, {})[str(system.first.task)] = system
    names = list(dict.fromkeys(str(task.name) for task in tasks))
    table = pd.DataFrame(np.nan, list(largest), names)
    tiers, collapsed = {}, {}
    for label, by_task in largest.items():
        table.loc[label, list(by_task)] = [system.mean(metric) for system in by_task.values()]
        # A system that had pairs on any task is compared with those that had.
        tiers[label] = max((system.tier for system in by_task.values()), key=TIERS.index)
        collapsed[label] = [name for name in by_task if by_task[name].status == "collapsed"]
    unadapted = next((system.label for system in unadapted_among(systems)), None)
    before = table.loc[unadapted].to_numpy() if unadapted else np.nan
    frame = pd.DataFrame(
        [
            {"tier": tier, **record, "collapsed": ", ".join(collapsed[record["label"]])}
            for tier in TIERS
            if (labels := [label for label in largest if tiers[label] == tier])
            for record in _ranked(table.loc[labels], before, known[metric].direction)
        ],
        columns=COLUMNS.split(),
    )
    frame.attrs = {
        "metric": described(known[metric]),
        "tasks": names,
        "unadapted": unadapted,
        "signature": _signature(tasks, systems, metric),
    }
    return frame


def _ranked(scores: pd.DataFrame, before: Any, direction: int) -> Iterator[dict[str, Any]]:
    """Yield the rows of one tier, whose `scores` are systems by tasks."""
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
    """Return a p-value and Nemenyi's critical difference of ranks, as Demšar (2006) advises."""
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


def _merged_rows(tasks: Sequence[TaskResults]) -> list[ResultRow]:
    rows: dict[tuple[TaskName, str], tuple[ResultRow, RunFolder]] = {}
    labels: dict[str, tuple[ResultRow, RunFolder]] = {}
    for task in tasks:
        folder = task.folder
        for row in (row for system in task.systems for row in system.rows):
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
    if changes := "; ".join(differences(_shared_settings(one), _shared_settings(other))):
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
            if len({re.sub(r"version:.*", "", side.signatures[name]) for side in (task, twin)}) > 1:
                raise InputError(
                    f"{one.path} and {other.path} scored {task.name} by different {name}. "
                    f"Give both the same with `damt-bench report RUN --metrics {name}`."
                )


def _shared_settings(folder: RunFolder) -> dict[str, Any]:
    """Return a folder's shared settings without its suite, which only says what tasks there are."""
    return dict(in_settings(folder.manifest.terms)) | {"suite": ""}


def _signature(tasks: Sequence[TaskResults], systems: Sequence[ScoredSystem], metric: str) -> str:
    """Return a text that is equal for two tables only if they compare."""
    folders = list(dict.fromkeys(task.folder for task in tasks))
    terms = _shared_settings(folders[0])
    data = {str(task.name): [text.sha256 for text in task.entry.data.values()] for task in tasks}
    studies = {folder.manifest.settings.get("study", {}).get("name", "") for folder in folders}
    seeds = sorted({row.seed for system in systems for row in system.rows})
    options = _options(folders, systems)
    parts = {
        "study": (studies.pop() if len(studies) == 1 else "") or "none",
        "tasks": f"{len(data)}-{digest_of(sorted(data.items()))[:8]}",
        "backbone": terms.get("backbone"),
        "terms": f"{terms.get('preset')}-{digest_of(terms)[:8]}",
        "options": digest_of(options)[:8] if options else "none",
        "seeds": ",".join(map(str, seeds)),
        "metric": metric,
        "version": version("damt-bench"),
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())


def _options(folders: Sequence[RunFolder], systems: Sequence[ScoredSystem]) -> list[str]:
    """Return all that sets any system apart from its method as it comes."""
    found: list[object] = [
        [row.label, row.method, row.options, row.size]
        for row in (system.first for system in systems if not system.first.external)
        if (row.method, row.options, row.size) != (row.label, "{}", None)
    ]
    # A method's options also change the systems that are built on it, which may be the only rows.
    for command in (command for folder in folders for command in commands_of(folder)):
        study = in_settings(command.get("study", {}))
        found += [entry for key in ("options", "grid") for entry in study.get(key, {}).items()]
    return sorted({json.dumps(entry, sort_keys=True) for entry in found})
