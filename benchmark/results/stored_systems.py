"""Finding a system in a run folder or an export, with the conditions that it was scored under."""

import json
import sys
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.systems.loading import load_checkpoint_system, load_stored_system
from damt_bench.methods.systems.system import EXPORTED, System
from damt_bench.results.export_manifest import is_export, read_export
from damt_bench.results.new_folder import UNFINISHED
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_folder import RunFolder


@dataclass(frozen=True)
class StoredSystem:
    """A system, and what `as_scored` needs to make it the one that was scored."""

    system: System
    pair: Pair
    protect: bool
    in_domain: str


def open_system(
    folder: Path,
    method: str | None = None,
    pair: str | None = None,
    domains: str | None = None,
    seed: int | None = None,
    size: int | None = None,
) -> StoredSystem:
    """Load the system of an export, or that of a run folder which has this method or label."""
    if is_export(folder):
        export = read_export(folder)
        export.check_choice(method, pair, domains, seed, size)
        if export.search is None:
            system = load_stored_system(folder / EXPORTED)
        else:
            system = load_checkpoint_system(folder, export.format, export.search)
        in_domain = export.domains.rpartition(":")[2]
        return StoredSystem(system, Pair.parse(export.pair), export.protect_tags, in_domain)
    if (folder / UNFINISHED).exists():
        raise InputError(f"The export to {folder} has not finished. If it was stopped, repeat it.")
    run = RunFolder.open(folder)
    if method is None:
        labels = ", ".join(dict.fromkeys(row.label for row in run.rows()))
        raise InputError(f"Choose a system of {folder} with --method: {labels}.")
    row = find_row(run, method, pair, domains, seed, size)
    system = load_stored_system(run.model_path(row))
    return StoredSystem(system, Pair.parse(row.pair), protects_tags(run, row), row.in_domain)


def find_row(
    folder: RunFolder,
    label: str,
    pair: str | None = None,
    domains: str | None = None,
    seed: int | None = None,
    size: int | None = None,
) -> ResultRow:
    """Return the row that is meant: of several, the largest size and then the best on dev."""
    rows = folder.rows()
    for kind, wanted, field in (
        ("method", label, "label"),
        ("pair", pair, "pair"),
        ("domains", domains, "task.training.domains"),
        ("seed", seed, "seed"),
        ("size", size, "size"),
    ):
        if wanted is not None:
            value_of = attrgetter(field)
            values = {str(value_of(row)) for row in rows}
            if str(wanted) not in values:
                raise unknown_name(f"{kind} in {folder.path}:", str(wanted), values)
            rows = [row for row in rows if value_of(row) == wanted]
    if len(tasks := sorted({str(row.task.training) for row in rows})) > 1:
        raise InputError(
            f"{folder.path} has {label} for {', '.join(tasks)}. Choose with --pair and --domains."
        )
    usable = [row for row in rows if row.status != "failed"]
    if not usable:
        raise InputError(f"{label} failed in {folder.path}, so it has no model: {rows[0].problem}")
    # A system for several domains has a row for each, and has collapsed if any of them has.
    worst_last = sorted(usable, key=lambda row: row.status != "ok")
    row = max(
        {row.name: row for row in worst_last}.values(),
        key=lambda row: (row.size or 0, row.status == "ok", row.scores.get("dev_bleu", 0)),
    )
    if row.external:
        raise InputError(f"{label} was added as outputs, so {folder.path} has no model for it.")
    if len({row.seed for row in usable}) > 1:
        print(f"Using seed {row.seed} of {label}, the best on dev.", file=sys.stderr)
    return row


def protects_tags(folder: RunFolder, row: ResultRow) -> bool:
    """Return the setting that a row was scored with. Format 1 had no protection."""
    return bool((folder.manifest.settings | json.loads(row.options)).get("protect_tags"))
