"""Taking rows out of a run folder, so that nothing is lost that a run could not write again."""

import re
import shutil
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.base.files import write_file
from damt_bench.results.ledger import SET_ASIDE
from damt_bench.results.record import SPLITS
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_files import (
    CURVE_FILES,
    FRAGMENTS,
    MANIFEST_FILE,
    OTHER_DOMAINS_FILE,
    OVERVIEW_FILE,
    REPORT_FILES,
    RESULTS_FILE,
    TaskName,
)
from damt_bench.results.run_folder import ROW_DETAILS, RunFolder
from damt_bench.results.task_scoring import reference_names
from damt_bench.results.writable_folder import WritableFolder

_SHARED_FILES = (MANIFEST_FILE, RESULTS_FILE, OTHER_DOMAINS_FILE)


def clear(folder: WritableFolder) -> None:
    """Remove what a run wrote and can write again. Systems that were added stay."""
    try:
        old = WritableFolder.open(folder.path)
        rows = old.all_rows()
    except InputError:  # The manifest or a table is damaged, so nothing tells what they listed.
        old, rows = folder, []
        make_room(folder)
    old.ledger = folder.ledger
    added = [row for row in rows if row.external]
    if old.manifest.format_version < folder.manifest.format_version:
        set_aside(old, [row for row in rows if not row.external], "an earlier release built them")
        for path in _reports(old):
            folder.ledger.set_aside(path)
    old.write_rows(added)
    tasks = {row.task for row in added}
    folder.manifest.tasks = [entry for entry in old.manifest.tasks if entry.name in tasks]
    kept = {folder.path / MANIFEST_FILE, folder.path / RESULTS_FILE}
    if old.other_rows():
        kept.add(folder.path / OTHER_DOMAINS_FILE)
    kept.update(path for task in tasks for path in _task_files(folder, task))
    kept.update(path for row in added for path in _row_files(folder, row))
    parts = [part for part in folder.path.glob("[!.]*") if part.name != SET_ASIDE]
    folder.ledger.remove({path for part in parts for path in (part, *part.rglob("*"))} - kept)
    for path in folder.path.glob("details/*/*/statistics/*.npz"):
        if re.fullmatch("[0-9a-f]{32}", path.stem):
            path.unlink()
    if added:
        print(f"Kept {_labels(added)}, which no run could rebuild.", file=sys.stderr)


def make_room(folder: RunFolder) -> None:
    """Set aside the files that have the names of a run's own, and belong to no readable run."""
    for name in (*_SHARED_FILES, "plan.json"):
        if (path := folder.path / name).exists():
            print(f"Moved {path} to {folder.ledger.set_aside(path)}.", file=sys.stderr)


def set_aside(
    folder: WritableFolder, rows: Sequence[ResultRow], why: str, rebuilt: Collection[str] = ()
) -> None:
    """Move rows to a run folder of their own. The models of `rebuilt` keys are not kept."""
    if not rows:
        return
    ledger, aside = folder.ledger, RunFolder(folder.ledger.aside, folder.manifest)
    earlier = aside.all_rows() if (aside.path / RESULTS_FILE).exists() else []
    for name, content in folder.tables([*earlier, *rows]).items():
        write_file(aside.path / name, content)
    shared = {path for task in {row.task for row in rows} for path in _task_files(folder, task)}
    for path in (folder.path / MANIFEST_FILE, *shared):
        if not (copy := aside.path / path.relative_to(folder.path)).exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    leaving = {(row.task, row.name) for row in rows}
    staying = [row for row in folder.all_rows() if (row.task, row.name) not in leaving]
    folder.write_rows(staying)
    needed = {folder.model_path(row) for row in staying}
    for row in rows:
        for path in _row_files(folder, row):
            ledger.set_aside(path)
        if (model := folder.model_path(row)) not in needed:
            if row.key in rebuilt:
                ledger.remove(model.rglob("*"))
            if model.exists():
                ledger.set_aside(model)
    # Until the run ends, the reports would show the rows that have left.
    ledger.remove(_reports(folder))
    print(f"Moved the rows of {_labels(rows)} to {aside.path}, as {why}.", file=sys.stderr)


def _labels(rows: Sequence[ResultRow]) -> str:
    return ", ".join(dict.fromkeys(row.label for row in rows))


def _reports(folder: RunFolder) -> list[Path]:
    """Return all but the notebook, which reads the folder afresh and is there to be edited."""
    names = {*REPORT_FILES.values(), OVERVIEW_FILE, *CURVE_FILES} - {REPORT_FILES["ipynb"]}
    patterns = (*names, "figures/*/*/*.png", f"{FRAGMENTS}/*.tex")
    return [path for pattern in patterns for path in folder.path.glob(pattern)]


def _task_files(folder: RunFolder, task: TaskName) -> list[Path]:
    paths = [folder.details_folder(task) / "task.json"]
    for entry in folder.manifest.tasks:
        if entry.name == task:
            for split in SPLITS:
                sides = ("source", *reference_names(entry, split))
                paths += [folder.text_path(task, split, side) for side in sides]
    return [path for path in paths if path.exists()]


def _row_files(folder: RunFolder, row: ResultRow) -> list[Path]:
    paths = [folder.text_path(row.task, split, row.name) for split in SPLITS]
    paths += [folder.details_path(row, kind) for kind in ROW_DETAILS]
    return [path for path in paths if path.exists()]
