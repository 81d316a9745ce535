"""Adding an outside system to a run, and renewing its reports."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from damt_bench.analysis.publishing import write_reports
from damt_bench.results.external import add_external, find_task
from damt_bench.results.run_writer import RunWriter


def add(
    run: str | os.PathLike[str],
    name: str,
    output: str | os.PathLike[str] | Iterable[str],
    *,
    pair: str | None = None,
    domains: str | None = None,
    encoding: str = "utf-8",
    overwrite: bool = False,
) -> pd.DataFrame:
    """Do what `damt-bench add` does, with a file or the sentences. Returns the run's results."""
    folder = RunWriter.open(Path(run))
    add_external(folder, find_task(folder, pair, domains), name, output, encoding, overwrite)
    write_reports(folder)
    return folder.results()
