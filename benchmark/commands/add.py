"""`damt-bench add`."""

from pathlib import Path
from typing import Annotated

import typer

from damt_bench.commands.flags import Plugins


def command(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    name: Annotated[str, typer.Option(help="What the tables call the system.")],
    output: Annotated[
        Path, typer.Option(metavar="FILE", help="Its translation of the task's source.txt.")
    ],
    pair: Annotated[
        str | None, typer.Option("--pair", "--pairs", help="Needed if the run has several.")
    ] = None,
    domains: Annotated[
        str | None, typer.Option(metavar="OUT:IN", help="Needed if the run has several.")
    ] = None,
    plugin: Plugins = None,
    encoding: Annotated[str, typer.Option(help="The file's encoding.")] = "utf-8",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an external system of this name.")
    ] = False,
) -> None:
    """Put an outside system's translations into a run's tables, marked as external."""
    from damt_bench.analysis.adding import add
    from damt_bench.analysis.publishing import print_tables
    from damt_bench.base.plugins import load_plugins
    from damt_bench.results.run_folder import RunFolder

    load_plugins(plugin or [])
    add(run, name, output, pair=pair, domains=domains, encoding=encoding, overwrite=overwrite)
    print_tables(RunFolder.open(run))
