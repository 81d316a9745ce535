"""Figures that others have published, for context."""

import functools
import hashlib
import html
import re
import tomllib
import unicodedata
from collections.abc import Iterable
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
    """Yield what others scored on this very test set, which is known by its suite or its hash."""
    found = []
    if table := _published()["suite"].get(task.folder.manifest.terms.get("suite")):
        found.append((table, table["bleu"].get(task.name.pair, {}).get(task.name.in_domain, ())))
    known_as = hash_of_letters([*task.lines("source"), *task.lines("reference")])
    found += [(table, table["bleu"].get(known_as, ())) for table in _published()["by_hash"]]
    for table, scores in found:
        for system, bleu in zip(table["systems"], scores, strict=False):
            yield {"system": system, "bleu": bleu, "source": table["source"]}


def hash_of_letters(lines: Iterable[str]) -> str:
    """Hash the lines' ASCII letters, which tokenising, escaping and normal forms do not change."""
    plain = (unicodedata.normalize("NFKD", html.unescape(line)) for line in lines)
    letters = "\n".join(re.sub("[^A-Za-z]", "", line) for line in plain)
    return hashlib.sha256(letters.encode()).hexdigest()[:16]


@functools.cache
def _published() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("published.toml").read_text("utf-8"))
