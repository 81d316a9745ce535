"""Checking a run, against expectations or against an earlier run."""

import math
import os
from pathlib import Path

import pandas as pd

from damt_bench.analysis.expectations import Expectations, RunScores
from damt_bench.analysis.harm import losses
from damt_bench.base.errors import InputError
from damt_bench.results.run_folder import RunFolder


class FailedRunError(InputError):
    """No expectation is written from a run in which a system failed."""


def check(
    run: str | os.PathLike[str],
    against: str | os.PathLike[str],
    *,
    update: bool = False,
    tolerance: float | None = None,
) -> pd.DataFrame:
    """Do what `damt-bench check` does. A row for each check: all is well if all of `holds` is."""
    folder, against = RunFolder.open(Path(run)), Path(against)
    if tolerance is not None and not update:
        raise InputError(
            f"--tolerance needs --update. A check takes its tolerances from {against}."
        )
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise InputError("--tolerance must be a number of 0 or more.")
    if against.is_dir():
        if update:
            raise InputError(f"--update writes a file of expectations, and {against} is a folder.")
        return pd.DataFrame(losses(folder, RunFolder.open(against)))
    scores = RunScores(folder)
    if update and scores.failed:
        raise FailedRunError(f"Not updating {against}: {', '.join(scores.failed)} failed.")
    expected = Expectations() if update and not against.exists() else Expectations.read(against)
    for metric in {it.metric for it in expected.scores} | {it.metric for it in expected.orderings}:
        scores.require(metric, against)
    if update:
        expected = expected.updated(scores, tolerance)
        expected.write(against)
    return expected.check(scores)
