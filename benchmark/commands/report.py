"""`damt-bench report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from damt_bench.base.errors import unknown_name
from damt_bench.commands.flags import Metrics, Plugins


def command(
    run: Annotated[Path, typer.Argument(help="A run folder.")],
    baseline: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Test every system against this one.")
    ] = None,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", help="Of md, html, latex, csv and ipynb. Default: all."),
    ] = None,
    metrics: Metrics = None,
    plugin: Plugins = None,
    published: Annotated[
        bool, typer.Option("--published", help="Add the papers' scores, in tables of their own.")
    ] = False,
) -> None:
    """Rebuild the tables, plots and notebook from a run folder."""
    from damt_bench.analysis.loading import Frames
    from damt_bench.analysis.publishing import publish, show
    from damt_bench.base.plugins import load_plugins
    from damt_bench.metrics.metric_registry import checked_metrics
    from damt_bench.results.run_files import REPORT_FILES
    from damt_bench.results.run_writer import RunWriter

    chosen = [form.strip() for form in ",".join(formats or REPORT_FILES).split(",")]
    for form in chosen:
        if form not in REPORT_FILES:
            raise unknown_name("format", form, REPORT_FILES)
    load_plugins(plugin or [])
    folder = RunWriter.open(run)
    if asked := checked_metrics(metrics or ()):
        for task in folder.manifest.tasks:
            folder.add_metrics(task.name, asked)
        folder.complete_scores(asked)
    frames = Frames(folder, baseline)
    show(frames, costs=True, published=published)
    for path in publish(frames, chosen, baseline, published):
        print(f"Wrote {path}", file=sys.stderr)
