"""`damt-bench report`."""

import sys
from collections.abc import Container
from pathlib import Path
from typing import Annotated

import typer

from damt_bench.base.errors import InputError, unknown_name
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
    primary: Annotated[
        str | None,
        typer.Option(
            metavar="METRIC",
            help="What gains, ranks, curves and the verdict go by. [default: as in the run]",
        ),
    ] = None,
    systems: Annotated[
        list[str] | None, typer.Option(help="The only systems in the LaTeX tables, as in ibt,back.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(help="The only metrics in the LaTeX tables of scores, as in bleu,comet."),
    ] = None,
    plugin: Plugins = None,
    published: Annotated[
        bool, typer.Option("--published", help="Add the papers' scores, in tables of their own.")
    ] = False,
) -> None:
    """Rebuild the tables, plots and notebook from a run folder."""
    from damt_bench.analysis.publishing import publish, show
    from damt_bench.analysis.result_frames import Frames
    from damt_bench.analysis.task_results import has_old_scores, primary_of
    from damt_bench.base.plugins import load_plugins
    from damt_bench.metrics.metric_registry import checked_metrics, name_in
    from damt_bench.results.run_files import REPORT_FILES
    from damt_bench.results.run_writer import RunWriter

    chosen = _listed(formats) or list(REPORT_FILES)
    for form in chosen:
        if form not in REPORT_FILES:
            raise unknown_name("format", form, REPORT_FILES)
    if (systems or columns) and "latex" not in chosen:
        raise InputError("--systems and --columns limit the LaTeX tables. Add --format latex.")
    load_plugins(plugin or [])
    folder, wanted = RunWriter.open(run), _listed(metrics)
    stored = {metric.name for task in folder.manifest.tasks for metric in task.metrics}
    if primary and name_in(primary) not in {*stored, *map(name_in, wanted)}:
        wanted.append(primary)
    asked = checked_metrics(wanted)
    for task in folder.manifest.tasks:
        # Tables go by today's definition of each metric, and so must results.csv.
        if asked or has_old_scores(folder, task.name):
            folder.add_metrics(task.name, asked)
            folder.complete_scores(asked)
    frames = Frames(folder, baseline, primary)
    names = [primary_of([frames.folder], name) for name in _listed(columns)]
    labels = _listed(systems, whole={row.label for row in folder.rows()})
    paths = publish(frames, chosen, baseline, published, labels, names)
    show(frames, costs=True, published=published, asked=[metric.name for metric in asked])
    for path in paths:
        print(f"Wrote {path}", file=sys.stderr)


def _listed(values: list[str] | None, whole: Container[str] = ()) -> list[str]:
    """Split a flag's values at commas, except those that are `whole` names."""
    parts = ([value] if value in whole else value.split(",") for value in values or ())
    return [name.strip() for part in parts for name in part if name.strip()]
