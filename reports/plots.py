"""The plots. Each gives None when the run has nothing to show in it."""

import math
from collections.abc import Callable
from statistics import mode
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap

from damt_bench.reports.canvas import (
    BETTER,
    UNCLEAR,
    WIDTH,
    WORSE,
    Plot,
    add_legend,
    label,
    logarithmic,
    looks,
    new_plot,
    styled,
)
from damt_bench.reports.document import Frames, of_task, records
from damt_bench.reports.scores import ALPHA, ranked

CURVE_CAPTION = (
    "BLEU against the amount of data. Bands are 95% intervals over the test set and, where "
    "there are several, the seeds. A dashed line is a system that does not read the varied data."
)


class PlotKind(NamedTuple):
    make: Callable[[pd.DataFrame, pd.DataFrame], Plot | None]
    """From a task's systems and its rows of `frame`."""
    frame: str
    caption: str


def draw(name: str, frames: Frames, task: str) -> Plot | None:
    kind, summary = PLOTS[name], of_task(frames["summary"], task)
    with styled(summary["system"]):
        return kind.make(ranked(summary[summary["full_size"]]), of_task(frames[kind.frame], task))


def size_curve(curve: pd.DataFrame) -> Plot | None:
    """A panel for each task."""
    if curve["size"].isna().all():
        return None
    tasks, look = curve.groupby("task", sort=False), looks(curve["label"])
    columns = min(3, len(tasks))
    rows = math.ceil(len(tasks) / columns)
    with styled([*curve["label"], *curve["task"]]):
        figure = Plot(figsize=(2 + 4.6 * columns, 3.9 * rows), layout="constrained")
        for place, (task, points) in enumerate(tasks, 1):
            axes = figure.add_subplot(rows, columns, place)
            for name, line in points.sort_values("size").groupby("label", sort=False):
                style, first = look[str(name)], records(line)[0]
                band = {"color": style["color"], "alpha": 0.15, "linewidth": 0}
                if line["size"].notna().all():
                    sizes = line["size"].to_numpy(float)
                    axes.plot(sizes, line["bleu"], **style)
                    axes.fill_between(sizes, line["bleu_low"], line["bleu_high"], **band)
                elif first.status != "failed":
                    axes.axhline(first.bleu, color=style["color"], linestyle="--")
                    axes.axhspan(first.bleu_low, first.bleu_high, **band)
            if ticks := sorted(map(float, points["size"].dropna().unique())):
                axes.set_xlim(max(ticks[0], 1) / 1.2, max(ticks[-1], 1) * 1.2)
                logarithmic(axes, ticks)
            axes.set(xlabel=f"lines of {points['vary'].iloc[0]}", ylabel="BLEU")
            axes.set_title(label(str(task), 50))
        add_legend(figure, list(look), look)
    return figure


def _gains(systems: pd.DataFrame, _: pd.DataFrame) -> Plot | None:
    rows = records(systems[systems["baseline"] != ""])
    if not rows:
        return None
    usual = mode(row.baseline for row in rows)
    figure, axes = new_plot(max(3.8, 1 + 0.28 * len(rows)))
    for place, row in enumerate(rows):
        colour = _colour(row.gain_bleu, row.p_holm_bleu)
        axes.plot([row.low_bleu, row.high_bleu], [place, place], color=colour, linewidth=2.5)
        axes.plot(row.gain_bleu, place, "o", color=colour)
    names = [it.system + (f" vs {it.baseline}" if it.baseline != usual else "") for it in rows]
    axes.set_yticks(range(len(rows)), [label(name, 34) for name in names])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(title="Gains", xlabel=f"BLEU above {label(usual, 40)}")
    return figure


def _pairwise(systems: pd.DataFrame, pairs: pd.DataFrame) -> Plot | None:
    if pairs.empty:
        return None
    names = list(systems.dropna(subset="bleu").sort_values("bleu", ascending=False)["system"])
    count = len(names)
    figure, axes = new_plot(max(3.8, 1.5 + 0.3 * count), max(WIDTH, 2 + 0.42 * count))
    outcomes = np.full((count, count), np.nan)
    for pair in records(pairs):
        first, second = names.index(pair.system), names.index(pair.other)
        for row, column, gain in ((first, second, pair.gain), (second, first, -pair.gain)):
            outcomes[row, column] = np.sign(gain) if pair.p_holm < ALPHA else 0
            # Beyond this many, the numbers are too small to read and slow to draw.
            if count <= 16:
                text = axes.text(column, row, f"{gain:+z.1f}", ha="center", va="center", size=8)
                text.set_in_layout(False)
    edges = np.arange(count + 1) - 0.5
    shades = ListedColormap(["#f5c9ae", "#eceef0", "#b3d1ee"])
    axes.grid(False)
    axes.pcolormesh(edges, edges, outcomes, cmap=shades, vmin=-1, vmax=1, edgecolors="white")
    texts = [label(name) for name in names]
    axes.set_xticks(range(count), texts, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(count), texts)
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_title("BLEU of the row minus the column")
    return figure


def _lines(systems: pd.DataFrame, points: pd.DataFrame, x: str, y: str) -> Plot:
    figure, axes = new_plot()
    look = looks(systems["system"])
    for (name, _), line in points.sort_values(x).groupby(["system", "seed"], sort=False):
        axes.plot(line[x], line[y], linewidth=1.2, markersize=3.5, **look[str(name)])
    add_legend(figure, [name for name in look if name in set(points["system"])], look)
    return figure


def _learning(systems: pd.DataFrame, points: pd.DataFrame) -> Plot | None:
    if points.empty:
        return None
    figure = _lines(systems, points, "update", "dev_bleu")
    figure.axes[0].set(title="Learning curves", xlabel="updates", ylabel="dev BLEU")
    return figure


def _cut(systems: pd.DataFrame, points: pd.DataFrame) -> Plot | None:
    if points.empty:
        return None
    figure = _lines(systems, points, "fraction", "perplexity")
    axes = figure.axes[0]
    lowest = points.sort_values("perplexity").drop_duplicates(["system", "seed"])
    axes.scatter(lowest["fraction"], lowest["perplexity"], 130, "none", edgecolors="black")
    logarithmic(axes, sorted(points["fraction"].unique()), ".1%")
    axes.set(title="Choice of the cut", xlabel="share of the pool kept", ylabel="dev perplexity")
    return figure


def _points(systems: pd.DataFrame, shown: pd.DataFrame, x: str, y: str) -> Plot:
    figure, axes = new_plot()
    look = looks(systems["system"])
    for name, across, up in zip(shown["system"], shown[x], shown[y], strict=True):
        axes.plot(across, up, linestyle="", markersize=8, **look[name])
    add_legend(figure, list(shown["system"]), look)
    axes.margins(0.08)
    return figure


def _cost(systems: pd.DataFrame, _: pd.DataFrame) -> Plot | None:
    shown = systems[(systems["seconds"] > 0) & (systems["method"] != "source")].dropna(
        subset="bleu"
    )
    if len(shown) < 2:
        return None
    figure = _points(systems, shown, "seconds", "bleu")
    axes = figure.axes[0]
    if shown["seconds"].max() > 20 * shown["seconds"].min():
        logarithmic(axes)
    axes.set(title="Quality against compute", xlabel="seconds of training", ylabel="BLEU")
    return figure


def _forgetting(systems: pd.DataFrame, _: pd.DataFrame) -> Plot | None:
    shown = systems[systems["method"] != "source"].dropna(subset="out_gain")
    if shown.empty:
        return None
    figure = _points(systems, shown.assign(loss=-shown["out_gain"]), "loss", "gain_bleu")
    axes = figure.axes[0]
    axes.axhline(0, color="black", linewidth=0.8)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(
        title="Gain against forgetting",
        xlabel="BLEU lost on the out domain",
        ylabel="BLEU gained on the in domain",
    )
    return figure


def _colour(gain: float, p_holm: float) -> str:
    return UNCLEAR if p_holm >= ALPHA else BETTER if gain > 0 else WORSE


PLOTS = {
    "gains": PlotKind(
        _gains,
        "summary",
        "Gains with 95% intervals over the test set and, where there are several, the seeds. "
        "Blue is significantly better than the baseline, orange is worse, and grey is unclear.",
    ),
    "pairwise": PlotKind(
        _pairwise,
        "pairwise",
        "Blue where the row is significantly better, orange where it is worse, after Holm's "
        "correction over all pairs.",
    ),
    "learning": PlotKind(
        _learning, "learning_curves", "Dev BLEU in training, a line for each seed."
    ),
    "cost": PlotKind(_cost, "summary", "Test BLEU against training time, shared parents included."),
    "forgetting": PlotKind(
        _forgetting, "summary", "Both changes are from the baseline. The upper left is best."
    ),
    "cut": PlotKind(_cut, "cut_curves", "Dev perplexity of each selection. The lowest is ringed."),
}
