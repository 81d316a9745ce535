"""Flags that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE", help="A file of methods or metrics. Repeatable."),
]
Run = Annotated[Path, typer.Argument(help="A run folder.")]
Label = Annotated[str, typer.Option("--method", help="The method, or a variant's label.")]
OnePair = Annotated[str | None, typer.Option("--pair", help="When the run has several.")]
OneTask = Annotated[
    str | None, typer.Option("--domains", metavar="OUT:IN", help="When the run has several.")
]
OneSeed = Annotated[int | None, typer.Option("--seed", help="Default: the best on dev.")]
OneSize = Annotated[int | None, typer.Option("--size", help="On a curve. Default: the largest.")]
Metrics = Annotated[
    list[str] | None,
    typer.Option("--metrics", help="Beside BLEU, chrF and TER, as in bertscore,comet."),
]
