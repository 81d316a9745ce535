"""Figures that others have published, for context."""

import functools
import tomllib
from importlib.resources import files
from typing import Any

import pandas as pd

from damt_bench.analysis.summary import Records
from damt_bench.analysis.task_results import TaskResults


def of_the_papers() -> pd.DataFrame:
    return pd.DataFrame(
        {
            "source": table["source"],
            "caveat": table["caveat"],
            "system": system,
            "column": column,
            "score": score,
        }
        for table in _published()["table"]
        for system, scores in table["scores"].items()
        for column, score in zip(table["columns"], scores, strict=True)
    )


def on_this_test_set(task: TaskResults) -> Records:
    """Where a suite has the very test sets that others scored."""
    if table := _published()["suite"].get(task.folder.manifest.terms.get("suite")):
        scores = table["bleu"].get(task.name.pair, {}).get(task.name.in_domain, ())
        for system, bleu in zip(table["systems"], scores, strict=False):
            yield {"system": system, "bleu": bleu, "source": table["source"]}


@functools.cache
def _published() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("published.toml").read_text("utf-8"))
