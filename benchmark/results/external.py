"""Translations that were made elsewhere."""

import hashlib

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.lines import without_surplus_blanks
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.results.record import SystemRecord
from damt_bench.results.run_files import TaskName, joined
from damt_bench.results.run_writer import RunWriter
from damt_bench.scoring.diagnostics import collapse_reason
from damt_bench.scoring.texts import Lines, lines_of


def find_task(folder: RunWriter, pair: str | None, domains: str | None) -> TaskName:
    """Return the one task of the run that fits what the user named."""
    tasks = [entry.name for entry in folder.manifest.tasks]
    if domains is None:
        fitting = [entry.name for entry in folder.manifest.tasks if not entry.is_other_domain]
    else:
        fitting = [task for task in tasks if task.domains == domains]
    fitting = [task for task in fitting if pair in (None, task.pair)]
    if len(fitting) != 1:
        choices = [f"--pair {task.pair} --domains {task.domains}" for task in tasks]
        raise InputError(
            f"{folder.path} has {'several tasks' if fitting else 'no such task'}. "
            f"Choose one: {'; '.join(choices) or 'none'}."
        )
    return fitting[0]


def add_external(
    folder: RunWriter, task: TaskName, name: str, output: Lines, encoding: str, overwrite: bool
) -> None:
    name = name.strip()
    if not name or not name.isprintable():
        raise InputError(f"{name!r} cannot name a system. Give --name some printable text.")
    # The references are in this normal form, so another form must not cost the system points.
    language = Pair.parse(task.pair).target
    output, read = lines_of("the output", output, encoding)
    lines = [normalise(line, language) for line in read]
    sources, references = (folder.lines(task, "test", side) for side in ("source", "reference"))
    lines = without_surplus_blanks(lines, len(sources))
    if len(lines) != len(sources):
        raise InputError(
            f"{output} has {len(lines)} lines, but {folder.text_path(task, 'test', 'source')} "
            f"has {len(sources)}. Translate that file line by line, blank lines included."
        )
    key = hashlib.sha256(joined(lines).encode()).hexdigest()
    for row in folder.all_rows():
        if (row.task, row.label) != (task, name):
            continue
        if not row.external:
            raise InputError(f"{name!r} is a system of this run. Choose another --name.")
        if row.key != key and not overwrite:
            raise InputError(
                f"{folder.path} holds other translations by {name!r}. "
                "Choose another --name, or replace them with --overwrite."
            )
    scoring, recorded = folder.scoring(task), folder.task(task).signatures
    if any(metric.signature(scoring.test()) != recorded[metric.name] for metric in scoring.metrics):
        folder.add_metrics(task, ())  # Its column must not mix two versions of a metric.
    problem = collapse_reason(sources, lines, references)
    folder.add_system(
        SystemRecord(
            **task._asdict(),
            method="external",
            label=name,
            seed=1,
            status="collapsed" if problem else "ok",
            problem=problem or "",
            external=True,
            key=key,
            outputs={"test": lines},
        )
    )
    folder.complete_scores()
