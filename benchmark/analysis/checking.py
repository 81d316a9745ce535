"""Checking a run, against expectations or against an earlier run."""

import math
import os
from pathlib import Path

import pandas as pd

from damt_bench.analysis.expectations import Expectations, RunScores
from damt_bench.analysis.harm import losses
from damt_bench.base.errors import InputError
from damt_bench.results.run_folder import RunFolder
from damt_bench.scoring.judgement import MARGIN


class FailedRunError(InputError):
    """No expectation is written from a run in which a system failed."""


def check(
    run: str | os.PathLike[str],
    against: str | os.PathLike[str],
    *,
    update: bool = False,
    tolerance: float | None = None,
    margin: float | None = None,
) -> pd.DataFrame:
    """Do what `damt-bench check` does. Return a row for each check, with its result in `holds`."""
    folder, against = RunFolder.open(Path(run)), Path(against)
    if tolerance is not None and not update:
        raise InputError(
            f"--tolerance needs --update. A check takes its tolerances from {against}."
        )
    for flag, value in {"--tolerance": tolerance, "--margin": margin}.items():
        if value is not None and not 0 <= value < math.inf:
            raise InputError(f"{flag} must be a number of 0 or more.")
    if against.is_dir():
        if update:
            raise InputError(f"--update writes a file of expectations, and {against} is a folder.")
        earlier = RunFolder.open(against)
        return pd.DataFrame(losses(folder, earlier, MARGIN if margin is None else margin))
    if margin is not None:
        raise InputError(
            f"--margin needs an earlier run, and {against} is no folder. "
            "A file of expectations holds its own tolerances."
        )
    scores = RunScores(folder)
    if update and scores.failed:
        raise FailedRunError(f"Not updating {against}: {', '.join(scores.failed)} failed.")
    expected = Expectations() if update and not against.exists() else Expectations.read(against)
    for metric in {entry.metric for entry in expected.scores} | {
        entry.metric for entry in expected.orderings
    }:
        scores.require(metric, against)
    if update:
        expected = expected.updated(scores, tolerance)
        expected.write(against)
    return expected.check(scores)
