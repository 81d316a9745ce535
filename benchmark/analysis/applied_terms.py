"""The settings that a run's systems share, without those that had no effect on any of them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from damt_bench.analysis.inspection import in_words
from damt_bench.results.local_paths import in_settings
from damt_bench.results.result_rows import ResultRow

_OWN_MODEL = ("vocabulary", "model", "pretraining", "base", "start")
_NEURAL = (*_OWN_MODEL, "backbone", "noise", "adaptation", "decoding")
_ENGINE_SETTINGS = {"phrase", "prompting"}
_UNUSED_BY = {
    ("optimiser", "adamw"): ("momentum", "embedding_rate"),
    ("schedule", "inverse-sqrt"): ("decay",),
}


def applied_terms(terms: Mapping[str, Any], rows: Sequence[ResultRow]) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each shared setting, or of each group of them."""
    terms = in_settings(terms)
    families = {row.backbone.partition(":")[0] for row in rows} - {"", "endpoint"}
    settings = dict(terms.get("settings", {}))
    unused = _ENGINE_SETTINGS - {group for row in rows for group in row.engine_settings.split()}
    if not families:
        unused.update(_NEURAL)
    if families == {"hf"}:
        unused.update(_OWN_MODEL)
    if families == {"xlm"}:
        unused.add("vocabulary")
    if families == {"rnn"} and "model" in settings:
        settings["model"] = {key: settings["model"][key] for key in ("width", "dropout")}
    settings = {name: _in_use(value) for name, value in settings.items() if name not in unused}
    if families <= {"xlm"} or settings.get("pretraining", {}).get("objective") == "none":
        settings.pop("pretraining", None)
    kept = {name: value for name, value in terms.items() if name not in unused}
    yield from _in_rows(kept | ({"settings": settings} if settings else {}))


def _in_use(group: Any) -> Any:
    if not isinstance(group, dict):
        return group
    unused: set[str] = set()
    for (name, choice), keys in _UNUSED_BY.items():
        if group.get(name) == choice:
            unused.update(keys)
    return {key: value for key, value in group.items() if key not in unused and value is not None}


def _in_rows(terms: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in terms.items():
        if isinstance(value, dict) and any(isinstance(part, dict) for part in value.values()):
            yield from _in_rows(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, in_words(value)
