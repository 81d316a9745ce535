"""A run folder as pandas frames and plots."""

import os
import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from damt_bench.analysis import inspection, summary
from damt_bench.analysis.summary import Records
from damt_bench.analysis.task_results import TaskResults
from damt_bench.analysis.verdict import verdicts
from damt_bench.datasets.errors import InputError, unknown_name
from damt_bench.results.run_folder import RunFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# What makes each frame, and the columns that it has even when it has no rows.
_BY_TASK: dict[str, tuple[Callable[[TaskResults], Records], str]] = {
    "tasks": (summary.describe_task, ""),
    "metrics": (summary.describe_metrics, ""),
    "summary": (summary.summarise, ""),
    "pairwise": (summary.pairwise, "system other gain low high p wins p_holm"),
    "curve": (summary.curve, ""),
    "verdicts": (verdicts, "tier answer system text"),
    "diagnostics": (inspection.diagnostics, ""),
    "examples": (
        inspection.examples,
        "system baseline change line gain_chrf2 source reference before after",
    ),
    "bands": (inspection.bands, "system band sentences bleu"),
    "audit": (inspection.audit, "check data reason count"),
    "notes": (inspection.notes, "system seed name value"),
    "learning_curves": (inspection.learning_curves, "system seed update dev_bleu"),
    "cut_curves": (inspection.cut_curves, "system seed fraction perplexity"),
}
TABLES = ("results", *_BY_TASK, "terms", "published")


class Frames(Mapping[str, pd.DataFrame]):
    """Every table of a run by name, each worked out when it is first asked for."""

    def __init__(self, folder: RunFolder, baseline: str | None = None) -> None:
        # Rows first: another command may add a task, and then its rows, at any time.
        rows = folder.rows()
        self.folder = RunFolder.open(folder.path)
        labels = {row.label for row in rows}
        if baseline is not None and baseline not in labels:
            raise unknown_name("baseline", baseline, labels)
        self.tasks = [
            TaskResults(self.folder, name, [row for row in rows if row.task == name], baseline)
            for name in dict.fromkeys(row.task for row in rows)
        ]
        self._made: dict[str, pd.DataFrame] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(TABLES)

    def __len__(self) -> int:
        return len(TABLES)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def require_results(self) -> None:
        if not self.tasks:
            raise InputError(
                f"{self.folder.path} holds no results yet. Repeat the command that began the run."
            )

    def _make(self, name: str) -> pd.DataFrame:
        if name == "results":
            return self.folder.results()
        if name == "terms":
            return pd.DataFrame(_terms(self.folder.manifest.terms), columns=["name", "value"])
        if name == "published":
            return _published()
        self.require_results()
        make, columns = _BY_TASK[name]
        records = [{"task": str(task.name), **it} for task in self.tasks for it in make(task)]
        frame = pd.DataFrame(
            records or None, columns=None if records else ["task", *columns.split()]
        )
        return frame.astype({name: "Int64" for name in ("size", "in_pairs") if name in frame})


def load_results(
    run: str | os.PathLike[str], table: str = "results", *, baseline: str | None = None
) -> pd.DataFrame:
    """One table of a run folder: by default `results.csv`, with a row for each system and seed.

    `summary` has a row for each system, with its tests against the baseline. The others are
    tasks, pairwise, curve, verdicts, diagnostics, examples, bands, audit, notes,
    learning_curves, cut_curves, terms and published.
    """
    if table not in TABLES:
        raise unknown_name("table", table, TABLES)
    return Frames(RunFolder.open(Path(run)), baseline)[table]


def plot(
    run: str | os.PathLike[str], name: str, task: int | str = 0, *, baseline: str | None = None
) -> "Figure":
    """One plot of a report: gains, pairwise, learning, cost, forgetting, cut or curve.

    `task` is a name such as `de-en software:medical`, or a position in the table `tasks`.
    `curve` has a panel for every task.
    """
    from damt_bench.reports.fonts import stand_in_note
    from damt_bench.reports.plots import PLOTS, draw, size_curve

    if name not in (*PLOTS, "curve"):
        raise unknown_name("plot", name, [*PLOTS, "curve"])
    frames = Frames(RunFolder.open(Path(run)), baseline)
    frames.require_results()
    names = [str(it.name) for it in frames.tasks]
    if task not in (*names, *range(len(names))):
        raise unknown_name("task", str(task), names)
    if name == "curve":
        figure = size_curve(frames["curve"])
    else:
        position = task if isinstance(task, int) else names.index(task)
        frames.tasks = [frames.tasks[position]]
        figure = draw(name, frames, names[position])
    if figure is None:
        raise InputError(f"{run} holds nothing for the plot {name!r}.")
    drawn = frames["summary"]
    if note := stand_in_note([*drawn["label"], *(drawn["task"] if name == "curve" else ())]):
        print(note, file=sys.stderr)
    return figure


def _terms(terms: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    """A row for each term, and for each group of settings within one."""
    for name, value in terms.items():
        if isinstance(value, dict) and any(isinstance(part, dict) for part in value.values()):
            yield from _terms(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, inspection.in_words(value)


def _published() -> pd.DataFrame:
    catalogue = tomllib.loads(files(__package__).joinpath("published.toml").read_text("utf-8"))
    return pd.DataFrame(
        {
            "source": table["source"],
            "caveat": table["caveat"],
            "system": system,
            "column": column,
            "score": score,
        }
        for table in catalogue["table"]
        for system, scores in table["scores"].items()
        for column, score in zip(table["columns"], scores, strict=True)
    )
