"""The command that trains some of a run's systems again, with more seeds, in the same folder."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from damt_bench.analysis.task_results import ScoredSystem, TaskResults
from damt_bench.reports.advice import Rerun
from damt_bench.results.run_folder import RunFolder

_DEFAULTS = {"suite": "starter", "preset": "quick", "primary": "bleu"}
_SET_BY_KEY = ("in_pairs", "extra_mono", "selection_pool", "test_domains")
_ONLY_IN_A_FILE = ("variants", "grid", "search")
# `--set` reads a value as TOML if it can, so other text needs quotes.
_PLAIN_TEXT = re.compile(r"(?!(true|false|inf|nan)$)[A-Za-z/][^\n#]*(?<!\s)")


def commands_of(folder: RunFolder) -> list[dict[str, Any]]:
    """Return the settings of each command that ran into the folder, the oldest first."""
    earlier = [command.get("settings", {}) for command in folder.manifest.earlier]
    return [*earlier, folder.manifest.settings]


def with_more_seeds(task: TaskResults, systems: Sequence[ScoredSystem]) -> Rerun:
    """Return the seeds to run, with the command for them unless it cannot be known to work."""
    known = {row.seed for system in systems for row in system.rows}
    further = (seed for seed in itertools.count(1) if seed not in known)
    seeds = ",".join(map(str, sorted({*known, *itertools.islice(further, max(2, len(known)))})))
    systems = list(systems)
    if all(system.first.size is None for system in systems):
        # A curve's folder takes only commands that vary some system.
        systems += [system for system in task.scored if system.first.size is not None][:1]
    if (study := _study_of(task.folder, systems)) is None:
        return Rerun(seeds)

    words: list[str | Path] = ["damt-bench", "curve" if study["vary"] else "run"]
    if study["file"]:
        words.append(_name_or_path(study["file"]))
    if not study["variants"]:
        words += ["--methods", ",".join(dict.fromkeys(system.first.method for system in systems))]
    domains = f"{task.name.out_domain}:{task.name.in_domain}"
    words += ["--pairs", task.name.pair, "--domains", domains, "--seeds", seeds]
    for key, default in _DEFAULTS.items():
        if study.get(key, default) != default or (study["file"] and key in study):
            words += [f"--{key}", _name_or_path(study[key])]
    for key in ("vary", "sizes", "metrics"):
        if study[key]:
            words += [f"--{key}", ",".join(map(str, study[key]))]
    assigned = {key: study.get(key) or None for key in _SET_BY_KEY}
    for key, value in _leaves(assigned | study["settings"] | study["options"]):
        is_plain = isinstance(value, str) and _PLAIN_TEXT.fullmatch(value)
        words += ["--set", f"{key}={value if is_plain else json.dumps(value, ensure_ascii=False)}"]
    for plugin in study["plugins"]:
        words += ["--plugin", Path(plugin)]
    words += ["--out", task.folder.path]
    if not all(word.exists() for word in words if isinstance(word, Path)):
        return Rerun(seeds)
    return Rerun(seeds, [_from_here(word) if isinstance(word, Path) else word for word in words])


def _study_of(folder: RunFolder, systems: Sequence[ScoredSystem]) -> dict[str, Any] | None:
    """Return one study that builds all these systems as the folder's commands built them."""
    commands = commands_of(folder)
    last = {
        label: at for at, command in enumerate(commands) for label in command.get("options", ())
    }
    if any(system.label not in last for system in systems):
        return None
    used = [commands[at] for at in sorted({last[system.label] for system in systems})]
    # Earlier releases stored neither this fact nor whole paths.
    if any(command.get("in_script", True) for command in used):
        return None
    studies = [command["study"] for command in used]
    study = dict(studies[-1])
    for key in (*_ONLY_IN_A_FILE, *_SET_BY_KEY):
        if any(other.get(key) != study.get(key) for other in studies):
            return None
    options = [option for other in studies for option in other["options"].items()]
    study["options"] = dict(options)
    if any(study["options"][method] != values for method, values in options):
        return None
    for key in ("plugins", "metrics", "sizes"):
        study[key] = list(dict.fromkeys(value for other in studies for value in other[key]))
    study["file"] = used[-1]["study_file"] if any(study[key] for key in _ONLY_IN_A_FILE) else None
    return study


def _name_or_path(text: str) -> str | Path:
    return Path(text) if Path(text).is_absolute() else text


def _from_here(path: Path) -> str:
    path, here = path.resolve(), Path.cwd()
    if not path.is_relative_to(here):
        return str(path)
    relative = path.relative_to(here)
    # A bare name could be taken for a built-in suite, a shipped study or a flag.
    return f"./{relative}" if len(relative.parts) == 1 else str(relative)


def _leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value
