"""What keeps a command from adding to a run folder: other terms, other data or a taken label."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from damt_bench.base.errors import InputError
from damt_bench.results.local_paths import in_settings
from damt_bench.results.manifest import Manifest, TaskEntry, differences
from damt_bench.results.result_rows import ResultRow

CURE = "Choose another folder with --out, or replace it with --overwrite."


def shared_terms(manifest: Manifest) -> Any:
    """Return what all rows share. A file counts by its name, since keys cover its content."""
    return in_settings(manifest.terms)


def changed_terms(old: Manifest, new: Manifest) -> str:
    """Return a phrase for each of the terms that differ, or nothing."""

    def is_ignored(key: str) -> bool:
        if old.format_version < new.format_version:  # An earlier release had other settings.
            return key.split(".")[0] == "settings"
        # These suit a step to a machine's memory, and change results only by rounding and chance.
        return key.endswith(".micro_batch_tokens") or key == "settings.decoding.batch_tokens"

    return "; ".join(differences(shared_terms(old), shared_terms(new), is_ignored))


def changed_data(old: TaskEntry, new: TaskEntry) -> list[str]:
    """Return the names of the texts that differ. No row can have read a glossary that is new."""
    return [
        name
        for name in old.data | new.data
        if old.data.get(name) != new.data.get(name)
        and (name in old.data or not name.startswith("glossary"))
    ]


def check_label(folder: Path, rows: Sequence[ResultRow], new: ResultRow) -> None:
    """Refuse a label that the folder's rows already use for something else."""
    for old in rows:
        if old.task != new.task or old.label.casefold() != new.label.casefold():
            continue
        if old.label != new.label:
            raise InputError(
                f"{folder} holds {old.label!r}, whose files would clash with those of "
                f"{new.label!r} where letter case is ignored. Choose another label."
            )
        if old.external and not new.external:
            raise InputError(
                f"{folder} holds translations that were added as {old.label!r}. "
                "Choose another folder with --out, or give the system another label."
            )
        there, here = (
            {"method": row.method, "options": in_settings(json.loads(row.options))}
            for row in (old, new)
        )
        if old.status != "failed" and (changes := "; ".join(differences(there, here))):
            raise InputError(
                f"{folder} holds another {old.label!r} for {old.task}: {changes}. {CURE}"
            )
