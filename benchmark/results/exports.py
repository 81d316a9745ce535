"""Writing a system to a folder of its own, which needs neither its run nor the cache."""

import json
import os
import shutil
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from damt_bench.base.errors import InputError
from damt_bench.base.files import replacing
from damt_bench.base.plugins import load_plugins
from damt_bench.methods.systems.loading import load_stored_system
from damt_bench.methods.systems.system import System
from damt_bench.results.export_manifest import MANIFEST, Export
from damt_bench.results.local_paths import in_message, in_settings
from damt_bench.results.new_folder import check_empty, filling
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_folder import RunFolder
from damt_bench.results.stored_systems import find_row, protects_tags


def export(
    run: str | os.PathLike[str],
    method: str,
    to: str | os.PathLike[str],
    *,
    format: str | None = None,
    pair: str | None = None,
    domains: str | None = None,
    seed: int | None = None,
    size: int | None = None,
    plugins: str | Path | Sequence[str | Path] = (),
    allow_collapsed: bool = False,
    with_memory: bool = False,
) -> Export:
    """Do what `damt-bench export` does, and return what the export says of itself."""
    load_plugins(plugins)
    folder, to = RunFolder.open(Path(run)), Path(to)
    row = find_row(folder, method, pair, domains, seed, size)
    if row.status == "collapsed" and not allow_collapsed:
        raise InputError(
            f"{method}, seed {row.seed}, collapsed: {row.problem}. Read "
            f"{folder.text_path(row.task, 'test', row.name)}, and train it again with other "
            "settings. If those translations are right, add --allow-collapsed."
        )
    check_empty(to)
    if to.resolve().is_relative_to(folder.model_path(row).resolve()):
        raise InputError(f"{to} is inside the system to export. Name a folder elsewhere.")
    system = load_stored_system(folder.model_path(row))
    if format not in (None, *system.formats()):
        formats = " or ".join(system.formats())
        raise InputError(f"{method} cannot be exported as {format}. Choose --format {formats}.")
    if system.holds_memory() and not with_memory:
        raise InputError(
            f"An export of {method} may give away your sentences word for word. Add --with-memory "
            "if whoever gets it may read them. Of the training text it holds: "
            + " ".join(system.training_text())
        )
    described = Export(
        written_by=f"damt-bench {metadata.version('damt-bench')}",
        label=row.label,
        pair=row.pair,
        domains=row.task.training.domains,
        seed=row.seed,
        size=row.size,
        results=_shown_results(row),
        training_text=system.training_text(),
        format=format or system.formats()[0],
        protect_tags=protects_tags(folder, row),
    )
    _write(system, described, to)
    return described


def _shown_results(row: ResultRow) -> dict[str, Any]:
    """Return the cells that the export has no field for, without this machine's paths."""
    elsewhere = {*Export.model_fields, "out_domain", "in_domain", "key", "scores"}
    cells: dict[str, Any] = in_settings(row.model_dump(exclude=elsewhere))
    for name in ("options", "chosen"):
        cells[name] = json.dumps(in_settings(json.loads(cells[name])), ensure_ascii=False)
    return cells | {"problem": in_message(row.problem)} | row.scores


def _write(system: System, described: Export, folder: Path) -> None:
    with filling(folder, last=MANIFEST) as staged:
        described.search = system.export(described.format, staged) or None
        for path in list(staged.rglob("*")):
            # Changing a file that is linked to the run's would harm the run.
            if path.is_file() and path.stat().st_nlink > 1:
                with replacing(path) as partial:
                    shutil.copyfile(path, partial)
        (staged / MANIFEST).write_text(described.model_dump_json(indent=2) + "\n", "utf-8")
