"""A run folder as pandas frames and plots."""

import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from damt_bench.analysis import by_sentence, inspection, published_scores, size_curves, summary
from damt_bench.analysis.applied_terms import applied_terms
from damt_bench.analysis.ranks import rank
from damt_bench.analysis.summary import Records
from damt_bench.analysis.task_results import TaskResults
from damt_bench.analysis.verdict import verdicts
from damt_bench.base.errors import InputError, unknown_name
from damt_bench.results.run_folder import RunFolder

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Folder = str | os.PathLike[str]

# What makes each frame, and the columns that it has even when it has no rows.
_BY_TASK: dict[str, tuple[Callable[[TaskResults], Records], str]] = {
    "tasks": (summary.describe_task, ""),
    "metrics": (summary.describe_metrics, ""),
    "summary": (summary.summarise, ""),
    "pairwise": (summary.pairwise, "system other gain low high p wins p_holm"),
    "curve": (size_curves.curve, ""),
    "curve_answers": (size_curves.curve_answers, "label enough passes_at rival text"),
    "verdicts": (verdicts, "tier answer system others text"),
    "sentences": (by_sentence.sentences, "line system seed source reference output"),
    "lengths": (by_sentence.by_length, "system band sentences bleu"),
    "words": (by_sentence.changed_words, "system baseline change word in_reference before after"),
    "published_here": (published_scores.on_this_test_set, "system bleu source"),
    "diagnostics": (inspection.diagnostics, ""),
    "examples": (
        inspection.examples,
        "system baseline change line gain_chrf2 source reference before after",
    ),
    "bands": (inspection.bands, "system band sentences bleu"),
    "audit": (inspection.audit, "check data reason count"),
    "missed_terms": (inspection.missed_terms, "system term translation missed expected"),
    "notes": (inspection.notes, "system seed name value"),
    "learning_curves": (inspection.learning_curves, "system seed update dev_bleu"),
    "cut_curves": (inspection.cut_curves, "system seed fraction perplexity"),
}
TABLES = ("results", *_BY_TASK, "ranking", "terms", "published")


class Frames(Mapping[str, pd.DataFrame]):
    """Every table of a run by name, each worked out when it is first asked for."""

    def __init__(
        self, folder: RunFolder, baseline: str | None = None, metric: str = "bleu"
    ) -> None:
        """`metric` is that of `pairwise` and `ranking`."""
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
        known = {name for task in self.tasks for name in task.metrics}
        if self.tasks and metric not in known:
            raise unknown_name(f"metric of {folder.path}:", metric, known)
        self._metric = metric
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
            terms = applied_terms(self.folder.manifest.terms, self.folder.rows())
            return pd.DataFrame(terms, columns=["name", "value"])
        if name == "published":
            return published_scores.of_the_papers()
        self.require_results()
        if name == "ranking":
            return rank(self.folder.path, self._metric)
        make, columns = _BY_TASK[name]
        if name == "pairwise":
            make = functools.partial(summary.pairwise, metric=self._metric)
        records = [{"task": str(task.name), **it} for task in self.tasks for it in make(task)]
        frame = pd.DataFrame(
            records or None, columns=None if records else ["task", *columns.split()]
        )
        return frame.astype(
            {name: "Int64" for name in ("size", "in_pairs", "passes_at") if name in frame}
        )


def load_results(
    run: Folder | Sequence[Folder],
    table: str = "results",
    *,
    baseline: str | None = None,
    metric: str = "bleu",
) -> pd.DataFrame:
    """One table of a run folder: by default `results.csv`, with a row for each system and seed.

    `summary` has a row for each system, with its tests against the baseline, and `sentences` one
    for each output. The tables of several folders are stacked, with a column `run`.
    """
    if table not in TABLES:
        raise unknown_name("table", table, TABLES)
    if table == "ranking":
        return rank(run, metric)
    if isinstance(run, str | os.PathLike):
        return Frames(RunFolder.open(Path(run)), baseline, metric)[table]
    if not (runs := list(run)):
        raise InputError("Name at least one run folder.")
    frames = [load_results(it, table, baseline=baseline, metric=metric) for it in runs]
    named = (frame.assign(run=str(it)) for frame, it in zip(frames, runs, strict=True))
    return pd.concat(named, ignore_index=True)


def plot(
    run: Folder,
    name: str,
    task: int | str | None = None,
    *,
    baseline: str | None = None,
    systems: str | Sequence[str] | None = None,
    metric: str = "bleu",
    ax: "Axes | None" = None,
) -> "Figure":
    """One plot of a report: gains, pairwise, learning, cost, forgetting, cut or curve.

    `task` is a name such as `de-en software:medical`, or a position in the table `tasks`. By
    default it is the first, but `curve` has a panel for each. `ax` is drawn into, if given.
    """
    from damt_bench.reports.fonts import stand_in_note
    from damt_bench.reports.plots import PLOTS, Choice, draw, size_curve

    if name not in (*PLOTS, "curve"):
        raise unknown_name("plot", name, [*PLOTS, "curve"])
    frames = Frames(RunFolder.open(Path(run)), baseline, metric)
    frames.require_results()
    names = [str(it.name) for it in frames.tasks]
    if task not in (None, *names, *range(len(names))):
        raise unknown_name("task", str(task), names)
    labels = list(frames["results"]["label"].unique())
    chosen = systems.split(",") if isinstance(systems, str) else systems
    if unknown := [label for label in chosen or () if label not in labels]:
        raise unknown_name("system", unknown[0], labels)
    if name != "curve" or task is not None or ax is not None:
        frames.tasks = [frames.tasks[names.index(task) if isinstance(task, str) else task or 0]]
    choice = Choice(metric, chosen, ax)
    if name == "curve":
        figure = size_curve(frames, choice)
    else:
        figure = draw(name, frames, str(frames.tasks[0].name), choice)
    if figure is None:
        raise InputError(f"{run} holds nothing for the plot {name!r}.")
    drawn = frames["summary"]
    if note := stand_in_note([*drawn["label"], *(drawn["task"] if name == "curve" else ())]):
        print(note, file=sys.stderr)
    return figure
