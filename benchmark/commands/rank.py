"""`damt-bench rank`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from damt_bench.commands.flags import Plugins


def command(
    runs: Annotated[list[Path], typer.Argument(help="Run folders with equal settings.")],
    metric: Annotated[
        str | None, typer.Option(help="Any that the runs have. [default: their primary one]")
    ] = None,
    form: Annotated[Literal["table", "json", "md", "latex"], typer.Option("--format")] = "table",
    plugin: Plugins = None,
) -> None:
    """Rank the systems over all tasks, within each tier."""
    from damt_bench.analysis.ranks import rank
    from damt_bench.base.plugins import load_plugins
    from damt_bench.reports.latex import to_fragment
    from damt_bench.reports.markdown import to_markdown
    from damt_bench.reports.rank_table import rank_table
    from damt_bench.reports.terminal import print_blocks

    load_plugins(plugin or [])
    ranking = rank(runs, metric)
    table = rank_table(ranking)
    if form == "json":
        rows = ranking.astype(object).where(ranking.notna(), None).to_dict("records")
        signature = {"signature": ranking.attrs["signature"]}
        print(json.dumps([{**row, **signature} for row in rows], indent=2))
    elif form == "table":
        print_blocks([table])
    else:
        print(to_markdown([table]) if form == "md" else to_fragment(table, "ranking"), end="")
