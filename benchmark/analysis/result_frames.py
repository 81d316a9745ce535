"""A run folder as pandas frames and plots."""

import copy
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from damt_bench.analysis import (
    breakdowns,
    domains,
    inspection,
    published_scores,
    size_curves,
    summary,
)
from damt_bench.analysis.applied_terms import applied_terms
from damt_bench.analysis.ranks import rank, ranking
from damt_bench.analysis.summary import Records
from damt_bench.analysis.task_results import TaskResults, primary_of, tasks_of
from damt_bench.analysis.verdict import verdicts
from damt_bench.base.errors import InputError, unknown_name
from damt_bench.results.run_files import TaskName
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
    "pairwise": (summary.pairwise, "system other gain low high p wins p_holm answer"),
    "curve": (size_curves.curve, ""),
    "curve_answers": (size_curves.curve_answers, "label answer enough passes_at rival text"),
    "verdicts": (verdicts, "tier answer system others text advice command has_local_path"),
    "sentences": (breakdowns.sentences, "line system seed source reference output"),
    "lengths": (breakdowns.by_length, "system band sentences bleu"),
    "words": (breakdowns.changed_words, "system baseline change word in_reference before after"),
    "published_here": (published_scores.on_this_test_set, "system bleu source"),
    "diagnostics": (inspection.diagnostics, ""),
    "examples": (
        inspection.examples,
        "system baseline change line gain_chrf2 source reference before after",
    ),
    "bands": (breakdowns.by_fuzzy_match, "system band sentences bleu"),
    "flags": (inspection.flags, "system seed flag lines"),
    "audit": (inspection.audit, "check data reason count"),
    "missed_terms": (inspection.missed_terms, "system term translation missed expected"),
    "notes": (inspection.notes, "system seed name value"),
    "learning_curves": (inspection.learning_curves, "system seed update dev_bleu"),
    "cut_curves": (inspection.cut_curves, "system seed fraction perplexity"),
}
_TESTED = "gain low high p wins p_holm answer"
_ACROSS_TASKS = {
    "domains": (domains.matrix, f"label role status score {_TESTED}"),
    "domain_questions": (domains.questions, f"question label other {_TESTED}"),
}
TABLES = ("results", *_BY_TASK, *_ACROSS_TASKS, "ranking", "terms", "published")


class Frames(Mapping[str, pd.DataFrame]):
    """This holds every table of a run by name. Each is made when it is first asked for."""

    def __init__(
        self, folder: RunFolder, baseline: str | None = None, primary: str | None = None
    ) -> None:
        # Rows first: another command may add a task, and then its rows, at any time.
        self._rows = folder.rows()
        self.folder = RunFolder.open(folder.path)
        labels = {row.label for row in self._rows}
        if baseline is not None and baseline not in labels:
            raise unknown_name("baseline", baseline, labels)
        self._baseline, self.primary = baseline, primary_of([self.folder], primary)
        self._made: dict[str, pd.DataFrame] = {}

    @cached_property
    def tasks(self) -> list[TaskResults]:
        return tasks_of(self.folder, self._rows, self._baseline, self.primary)

    @cached_property
    def all_tasks(self) -> list[TaskResults]:
        """The tasks with the rows on further test domains, and under wrong domain labels, too."""
        if not (others := self.folder.other_rows()):
            return self.tasks
        known = {entry.name for entry in self.folder.manifest.tasks}
        rows = [*self._rows, *(row for row in others if row.task in known)]
        return tasks_of(self.folder, rows, primary=self.primary)

    def __iter__(self) -> Iterator[str]:
        return iter(TABLES)

    def __len__(self) -> int:
        return len(TABLES)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._made:
            self._made[name] = self._make(name)
        return self._made[name]

    def of_systems(self, labels: Sequence[str]) -> "Frames":
        """Return the tables with only these labels' rows. Tests and ranks stay those among all."""
        known = {row.label for row in self._rows}
        if unknown := [label for label in labels if label not in known]:
            raise unknown_name("system", unknown[0], known)
        summary, limited = self["summary"], copy.copy(self)
        kept = summary[summary["label"].isin(labels)]
        limited._made = {}
        for name in TABLES:
            frame = self[name]
            if "task" in frame and name not in _ACROSS_TASKS:
                frame = frame[frame["task"].isin(kept["task"])]
            if "label" in frame:
                frame = frame[frame["label"].isin(labels)]
            elif "system" in frame and not name.startswith("published"):
                frame = frame[frame["system"].isin([*kept["system"], "(reference)"])]
            limited._made[name] = frame
        return limited

    def require_results(self) -> None:
        if not self.tasks:
            raise InputError(
                f"{self.folder.path} holds no results yet. Repeat the command that began the run."
            )

    def _make(self, name: str) -> pd.DataFrame:
        if name == "results":
            return self.folder.results()
        if name == "terms":
            terms = applied_terms(self.folder.manifest.terms, self._rows)
            return pd.DataFrame(terms, columns=["name", "value"])
        if name == "published":
            return published_scores.of_the_papers()
        self.require_results()
        if name == "ranking":
            return ranking(self.tasks, self.primary)
        if name in _ACROSS_TASKS:
            make_all, columns = _ACROSS_TASKS[name]
            found = make_all(self.all_tasks, self.primary)
            return pd.DataFrame(found, columns=["task", *TaskName._fields, *columns.split()])
        make, columns = _BY_TASK[name]
        records = [{"task": str(task.name), **one} for task in self.tasks for one in make(task)]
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
    metric: str | None = None,
) -> pd.DataFrame:
    """Return a table of a run folder: by default `results.csv`, with a row for each seed.

    `summary` has a row for each system, with its tests against the baseline, and `sentences` one
    for each output. The tables of several folders are stacked, with a column `run`. `metric` takes
    the place of the run's primary metric.
    """
    if table not in TABLES:
        raise unknown_name("table", table, TABLES)
    if table == "ranking":
        return rank(run, metric)
    if isinstance(run, str | os.PathLike):
        return Frames(RunFolder.open(Path(run)), baseline, metric)[table]
    if not (runs := list(run)):
        raise InputError("Name at least one run folder.")
    frames = [
        load_results(folder, table, baseline=baseline, metric=metric).assign(run=str(folder))
        for folder in runs
    ]
    return pd.concat(frames, ignore_index=True)


def plot(
    run: Folder,
    name: str,
    task: int | str | None = None,
    *,
    baseline: str | None = None,
    systems: str | Sequence[str] | None = None,
    metric: str | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """Return a plot: gains, pairwise, learning, cost, forgetting, cut, curve or domains.

    `task` is a name such as `de-en software:medical`, or a position in the table `tasks`. By
    default it is the first, but `curve` has a panel for each. `ax` is drawn into, if given.
    """
    from damt_bench.reports.fonts import stand_in_note
    from damt_bench.reports.plots import PLOTS, Choice, domain_map, draw, size_curve

    if name not in (plots := [*PLOTS, "curve", "domains"]):
        raise unknown_name("plot", name, plots)
    frames = Frames(RunFolder.open(Path(run)), baseline, metric)
    frames.require_results()
    names = [str(found.name) for found in frames.tasks]
    if task not in (None, *names, *range(len(names))):
        raise unknown_name("task", str(task), names)
    labels = list(frames["results"]["label"].unique())
    chosen = systems.split(",") if isinstance(systems, str) else systems
    if unknown := [label for label in chosen or () if label not in labels]:
        raise unknown_name("system", unknown[0], labels)
    if name in PLOTS or (name == "curve" and (task is not None or ax is not None)):
        frames.tasks = [frames.tasks[names.index(task) if isinstance(task, str) else task or 0]]
    choice = Choice(metric and frames.primary, chosen, ax)
    if name == "curve":
        figure = size_curve(frames, choice)
    elif name == "domains":
        figure = domain_map(frames, choice)
    else:
        figure = draw(name, frames, str(frames.tasks[0].name), choice)
    if figure is None:
        raise InputError(f"{run} holds nothing for the plot {name!r}.")
    drawn = frames["summary"]
    if note := stand_in_note([*drawn["label"], *(drawn["task"] if name == "curve" else ())]):
        print(note, file=sys.stderr)
    return figure
