"""`damt-bench check`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from damt_bench.commands.flags import Plugins, Run


def command(
    run: Run,
    against: Annotated[
        Path, typer.Option(metavar="FILE|RUN", help="Expectations as JSON, or an earlier run.")
    ],
    update: Annotated[
        bool, typer.Option("--update", help="Write this run's scores into the file.")
    ] = False,
    tolerance: Annotated[
        float | None,
        typer.Option(help="With --update: how far each score may move. [default: as it was, or 1]"),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(
            metavar="POINTS",
            help="Against a run: a greater loss fails even if it is not significant. [default: 1]",
        ),
    ] = None,
    form: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML too.")] = None,
    plugin: Plugins = None,
) -> None:
    """Fail, with exit code 1, if a run is worse than an earlier one or than expected."""
    from damt_bench.analysis.checking import FailedRunError, check
    from damt_bench.base.files import write_file
    from damt_bench.base.plugins import load_plugins
    from damt_bench.reports.check_report import check_blocks, to_junit
    from damt_bench.reports.markdown import to_markdown
    from damt_bench.reports.terminal import print_blocks

    load_plugins(plugin or [])
    try:
        results = check(run, against, update=update, tolerance=tolerance, margin=margin)
    except FailedRunError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(1) from None
    if form == "json":
        rows = results.astype(object).where(results.notna(), None).to_dict("records")
        print(json.dumps(rows, indent=2))
    else:
        print_blocks(check_blocks(results))
    if junit:
        write_file(junit, to_junit(results))
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(summary).open("a", encoding="utf-8") as file:
            file.write(f"\n## damt-bench check\n\n{to_markdown(check_blocks(results))}")
    if not results["holds"].all():
        raise typer.Exit(1)
