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
    from damt_bench.analysis.publishing import print_tables, write_reports
    from damt_bench.methods.core.plugins import load_plugins
    from damt_bench.results.external import add_external, find_task
    from damt_bench.results.run_folder import RunFolder

    load_plugins(plugin or [])
    folder = RunFolder.open(run)
    add_external(folder, find_task(folder, pair, domains), name, output, encoding, overwrite)
    write_reports(folder)
    print_tables(folder)
