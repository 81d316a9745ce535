"""The terms of a run, without the settings that had no effect on any of its systems."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from damt_bench.analysis.inspection import in_words
from damt_bench.results.result_rows import ResultRow

_OWN_MODEL = ("vocabulary", "model", "pretraining", "base", "start")
_NEURAL = (*_OWN_MODEL, "backbone", "noise", "adaptation", "decoding")
_UNUSED_BY = {
    ("optimiser", "adamw"): ("momentum", "embedding_rate"),
    ("schedule", "inverse-sqrt"): ("decay",),
}


def applied_terms(terms: Mapping[str, Any], rows: Sequence[ResultRow]) -> Iterator[tuple[str, str]]:
    """A row for each term, and for each group of settings within one."""
    families = {row.backbone.partition(":")[0] for row in rows} - {"", "endpoint"}
    methods, settings = [row.method for row in rows], dict(terms.get("settings", {}))
    unused = set(() if families else _NEURAL)
    if families == {"hf"}:
        unused.update(_OWN_MODEL)
    if families == {"xlm"}:
        unused.add("vocabulary")
    if families == {"rnn"} and "model" in settings:
        settings["model"] = {key: settings["model"][key] for key in ("width", "dropout")}
    for group, mark in {"phrase": "pb-", "prompting": "prompt"}.items():
        if not any(mark in method for method in methods):
            unused.add(group)
    settings = {name: _in_use(value) for name, value in settings.items() if name not in unused}
    if families <= {"xlm"} or settings.get("pretraining", {}).get("objective") == "none":
        settings.pop("pretraining", None)
    kept = {name: value for name, value in terms.items() if name not in unused}
    yield from _in_rows(kept | ({"settings": settings} if settings else {}))


def _in_use(group: Any) -> Any:
    if not isinstance(group, dict):
        return group
    unused = {
        key for (name, it), keys in _UNUSED_BY.items() if group.get(name) == it for key in keys
    }
    return {key: value for key, value in group.items() if key not in unused and value is not None}


def _in_rows(terms: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in terms.items():
        if isinstance(value, dict) and any(isinstance(part, dict) for part in value.values()):
            yield from _in_rows(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, in_words(value)
