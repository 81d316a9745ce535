"""The command that trains some of a run's systems again, with more seeds."""

import itertools
import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from damt_bench.analysis.task_results import ScoredSystem, TaskResults

_DEFAULTS = {"suite": "starter", "preset": "quick"}
_ONLY_IN_A_FILE = ("variants", "grid", "search", "vary")


def command_with_more_seeds(task: TaskResults, systems: Sequence[ScoredSystem]) -> str:
    known = {row.seed for system in systems for row in system.rows}
    further = (seed for seed in itertools.count(1) if seed not in known)
    seeds = ",".join(map(str, sorted({*known, *itertools.islice(further, max(2, len(known)))})))
    manifest = task.folder.manifest
    study = {**manifest.terms, "settings": {}, **manifest.settings.get("study", {})}
    if any(study.get(key) for key in _ONLY_IN_A_FILE):
        return f"the same `damt-bench run` with --seeds {seeds}"
    methods = ",".join(system.first.method for system in systems)
    words = ["damt-bench", "run", "--methods", methods, "--pairs", task.name.pair]
    words += ["--domains", f"{task.name.out_domain}:{task.name.in_domain}", "--seeds", seeds]
    for key, default in _DEFAULTS.items():
        words += [f"--{key}", study[key]] if study.get(key, default) != default else []
    assigned = {key: study.get(key) for key in ("in_pairs", "extra_mono", "selection_pool")}
    for key, value in _leaves(assigned | study["settings"] | study.get("options", {})):
        words += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    words += [word for file in study.get("plugins", ()) for word in ("--plugin", file)]
    return f"`{shlex.join(words)}`"


def _leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value
