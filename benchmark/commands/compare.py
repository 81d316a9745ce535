"""`damt-bench compare`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from damt_bench.commands.flags import Metrics, Plugins


def command(
    systems: Annotated[
        list[str],
        typer.Argument(
            metavar="BASELINE OTHER...", help="Outputs: a sentence a line, or WMT's XML or SGM."
        ),
    ],
    ref: Annotated[
        list[str], typer.Option(metavar="FILE", help="A reference. Repeat it for several.")
    ],
    pair: Annotated[
        str | None,
        typer.Option(help="As in en-ja. Without it, the reference's letters tell the language."),
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="FILE", help="What was translated. Some metrics read it.")
    ] = None,
    glossary: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="CSV, TSV, xlsx or TBX, for the metric terms."),
    ] = None,
    metrics: Metrics = None,
    plugin: Plugins = None,
    form: Annotated[Literal["table", "json"], typer.Option("--format")] = "table",
    test: Annotated[
        Literal["bootstrap", "randomisation"], typer.Option(help="The paired test.")
    ] = "bootstrap",
    resamples: Annotated[
        int | None,
        typer.Option(help="Resamples or trials. [default: 1000, more for over 26 systems]"),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seed of the resamples.")] = 12345,
    tokenize: Annotated[
        str | None,
        typer.Option(help="BLEU's tokeniser: 13a, intl, zh, char or none. [default: by language]"),
    ] = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Score text as it is, like sacreBLEU, not in normal form.")
    ] = False,
    groups: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Each sentence's document, to resample documents."),
    ] = None,
    encoding: Annotated[str, typer.Option(help="The encoding of all the files.")] = "utf-8",
) -> None:
    """Score any outputs, and test each against the first."""
    from damt_bench.reports.comparison_table import comparison_table
    from damt_bench.reports.terminal import print_blocks
    from damt_bench.scoring.comparison import compare

    frame = compare(
        systems,
        [Path(file) for file in ref],
        pair=pair,
        source=source,
        glossary=glossary,
        metrics=metrics or (),
        plugins=plugin or (),
        test=test,
        resamples=resamples,
        seed=seed,
        tokenize=tokenize,
        raw=raw,
        groups=groups,
        encoding=encoding,
    )
    if form == "json":
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
        print(json.dumps([{**row, **frame.attrs} for row in rows], indent=2))
    else:
        print_blocks([comparison_table(frame)])
