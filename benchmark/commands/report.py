"""`damt-bench report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from damt_bench.datasets.errors import unknown_name


def command(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    baseline: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Test every system against this one.")
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", help="Of md, html, latex, csv and ipynb. Default: all."),
    ] = None,
    published: Annotated[
        bool, typer.Option("--published", help="Add the papers' scores, in tables of their own.")
    ] = False,
) -> None:
    """Rebuild the tables, plots and notebook from a run folder."""
    from damt_bench.analysis.loading import Frames
    from damt_bench.analysis.publishing import publish, show
    from damt_bench.results.run_files import REPORT_FILES
    from damt_bench.results.run_folder import RunFolder

    chosen = [form.strip() for form in ",".join(formats or REPORT_FILES).split(",")]
    for form in chosen:
        if form not in REPORT_FILES:
            raise unknown_name("format", form, REPORT_FILES)
    frames = Frames(RunFolder.open(run), baseline)
    show(frames, costs=True, published=published)
    for path in publish(frames, chosen, baseline, published):
        print(f"Wrote {path}", file=sys.stderr)
