"""`damt-bench export`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from damt_bench.commands.flags import Label, OnePair, OneSeed, OneSize, OneTask, Plugins, Run


def command(
    run: Run,
    label: Label,
    to: Annotated[Path, typer.Option(metavar="FOLDER", help="A new or empty folder.")],
    form: Annotated[
        str | None,
        typer.Option("--format", help="transformers or damt-bench. Default: the first that fits."),
    ] = None,
    pair: OnePair = None,
    domains: OneTask = None,
    seed: OneSeed = None,
    size: OneSize = None,
    plugin: Plugins = None,
    allow_collapsed: Annotated[
        bool, typer.Option("--allow-collapsed", help="Export it even if it is marked so.")
    ] = False,
    with_memory: Annotated[
        bool, typer.Option("--with-memory", help="Export it even if it holds your sentences.")
    ] = False,
) -> None:
    """Write a system to a folder that works without the run or the cache."""
    from damt_bench.datasets.errors import InputError
    from damt_bench.methods.core.plugins import load_plugins
    from damt_bench.results.exports import write_export
    from damt_bench.results.run_folder import RunFolder
    from damt_bench.results.stored_systems import find_row, protects_tags, system_folder

    load_plugins(plugin or [])
    folder = RunFolder.open(run)
    row = find_row(folder, label, pair, domains, seed, size)
    if row.status == "collapsed" and not allow_collapsed:
        raise InputError(
            f"{label}, seed {row.seed}, collapsed: {row.problem}. Read "
            f"{folder.text_path(row.task, 'test', row.name)}, and train it again with other "
            "settings. If those translations are right, add --allow-collapsed."
        )
    export = write_export(
        system_folder(folder, row),
        row,
        to,
        form,
        protect_tags=protects_tags(folder, row),
        with_memory=with_memory,
    )
    for held in export.training_text or ["Nothing."]:
        print(f"Of the training text it holds: {held}")
    use = ["damt-bench", "translate", str(to), *(f"--plugin={file}" for file in plugin or [])]
    print(f"Wrote {label} ({row.pair}, seed {row.seed}) to {to}, as {export.format}. Use it with:")
    print(f"  {shlex.join(use)} < INPUT > OUTPUT")
