"""`damt-bench check`."""

import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from damt_bench.datasets.errors import InputError


def command(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    against: Annotated[Path, typer.Option(metavar="FILE", help="The expectations, as JSON.")],
    update: Annotated[
        bool, typer.Option("--update", help="Write this run's scores into the file.")
    ] = False,
    tolerance: Annotated[
        float | None,
        typer.Option(help="With --update: the BLEU that a new entry may move. [default: 1]"),
    ] = None,
) -> None:
    """Compare a run with stored scores and orderings. Exits 1 if any is out."""
    from damt_bench.analysis.expectations import TOLERANCE, Expectations, RunScores
    from damt_bench.reports.command_tables import check_table
    from damt_bench.reports.terminal import print_blocks
    from damt_bench.results.run_folder import RunFolder

    if tolerance is not None and not update:
        raise InputError(
            f"--tolerance needs --update. A check takes its tolerances from {against}."
        )
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise InputError("--tolerance must be a number of 0 or more.")
    scores = RunScores(RunFolder.open(run))
    if update and scores.failed:
        print(f"Not updating {against}: {', '.join(scores.failed)} failed.", file=sys.stderr)
        raise typer.Exit(1)
    expected = Expectations() if update and not against.exists() else Expectations.read(against)
    if update:
        expected = expected.updated(scores, TOLERANCE if tolerance is None else tolerance)
        expected.write(against)
    outcomes = expected.check(scores)
    print_blocks([check_table(outcomes)])
    if not outcomes["holds"].all():
        raise typer.Exit(1)
