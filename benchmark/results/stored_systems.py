"""Finding and loading the systems of a run folder."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.stored_values import INDEX, load_value
from damt_bench.methods.systems.system import System
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_folder import RunFolder


def find_row(
    folder: RunFolder,
    label: str,
    pair: str | None = None,
    domains: str | None = None,
    seed: int | None = None,
    size: int | None = None,
) -> ResultRow:
    """The one system meant. Of several sizes and seeds, the largest and then the best on dev."""
    rows = folder.rows()
    for kind, wanted, value_of in (
        ("method", label, lambda row: row.label),
        ("pair", pair, lambda row: row.pair),
        ("domains", domains, lambda row: f"{row.out_domain}:{row.in_domain}"),
        ("seed", seed, lambda row: row.seed),
        ("size", size, lambda row: row.size),
    ):
        if wanted is not None:
            values = {str(value_of(row)) for row in rows}
            if str(wanted) not in values:
                raise unknown_name(f"{kind} in {folder.path}:", str(wanted), values)
            rows = [row for row in rows if value_of(row) == wanted]
    if len(tasks := sorted({str(row.task) for row in rows})) > 1:
        raise InputError(
            f"{folder.path} has {label} for {', '.join(tasks)}. Choose with --pair and --domains."
        )
    usable = [row for row in rows if row.status != "failed"]
    if not usable:
        raise InputError(f"{label} failed in {folder.path}, so it has no model: {rows[0].problem}")
    row = max(
        usable, key=lambda row: (row.size or 0, row.status == "ok", row.scores.get("dev_bleu", 0))
    )
    if row.external:
        raise InputError(f"{label} was added as outputs, so {folder.path} has no model for it.")
    if len({row.seed for row in usable}) > 1:
        print(f"Using seed {row.seed} of {label}, the best on dev.", file=sys.stderr)
    return row


def system_folder(folder: RunFolder, row: ResultRow) -> Path:
    return folder.system_path(
        row.pair, row.out_domain, row.in_domain, row.label, row.seed, row.size
    )


def protects_tags(folder: RunFolder, row: ResultRow) -> bool:
    """As the row was scored. The first release did not."""
    return bool((folder.manifest.settings | json.loads(row.options)).get("protect_tags"))


def load_stored_system(path: Path) -> System:
    if not (path / INDEX).is_file():
        raise InputError(f"{path} holds no model. Run the command that made the folder again.")
    with refusing_damage(path):
        system = load_value(path)
    if not isinstance(system, System):
        raise InputError(f"{path} holds a {type(system).__name__}, which is no system.")
    return system


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The model in {path} is damaged ({error}). Run the command that made it again."
        ) from error
