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
        typer.Option(
            "--format",
            help="transformers, ctranslate2 or damt-bench. Default: the first that fits.",
        ),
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
    from damt_bench.results import exports

    export = exports.export(
        run,
        label,
        to,
        format=form,
        pair=pair,
        domains=domains,
        seed=seed,
        size=size,
        plugins=plugin or (),
        allow_collapsed=allow_collapsed,
        with_memory=with_memory,
    )
    for held in export.training_text or ["Nothing."]:
        print(f"Of the training text it holds: {held}")
    use = ["damt-bench", "translate", str(to), *(f"--plugin={file}" for file in plugin or [])]
    print(f"Wrote {label} ({export.pair}, seed {export.seed}) to {to}, as {export.format}.")
    print("Use it with:")
    print(f"  {shlex.join(use)} < INPUT > OUTPUT")
