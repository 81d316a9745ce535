"""The study that a command or a call asks for. Mistakes are refused before torch is imported."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from damt_bench.base.options import checked
from damt_bench.base.plugins import load_plugins
from damt_bench.planning.presets import refuse_mistyped, with_assignments
from damt_bench.planning.study import Study, read_study

_LISTS = ("methods", "pairs", "domains", "seeds", "sizes", "metrics")


def asked_study(
    study: str | Path | None,
    given: Mapping[str, Any],
    assignments: Mapping[str, Any],
    plugins: Sequence[str | Path] | str | Path,
) -> Study:
    """Each value in `given` that is not None overrides the study's own. Plugins are loaded."""
    values = (read_study(study) if study else Study()).model_dump()
    values["plugins"] += [plugins] if isinstance(plugins, str | Path) else plugins
    overrides = {key: value for key, value in given.items() if value is not None}
    if assignments or overrides.keys() - {"methods", "metrics", "primary"}:
        values["name"] = ""
    if "backbone" in overrides:
        assignments = {"backbone": overrides.pop("backbone"), **assignments}
    if "methods" in overrides:
        values["variants"] = []
    for key, value in overrides.items():
        if key in _LISTS and isinstance(value, str | int):
            value = [item.strip() for item in str(value).split(",") if item.strip()]
        values[key] = str(value) if isinstance(value, Path) else value
    checked_study = checked(Study, values)
    load_plugins(checked_study.plugins)
    assigned = with_assignments(checked_study, assignments)
    refuse_mistyped(assigned)
    return assigned
