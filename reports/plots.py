"""The plots. Each gives None when the run has nothing to show in it."""

import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.figure import Figure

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
from damt_bench.reports.scores import mark, ranked

CURVE_CAPTION = (
    "The score against the amount of data. Bands are 95% intervals over the test set and any "
    "seeds, without the noise that all systems share. A dashed line does not read the varied data."
)
DOMAINS_CAPTION = (
    "The change from the unadapted system, by the domains that a system was adapted to and tested "
    "on. Blue is better and orange is worse. * and † mark significant changes."
)
_AMOUNTS = {
    "in-parallel": "in-domain sentence pairs",
    "in-mono": "sentences of in-domain text",
    "out-parallel": "out-of-domain sentence pairs",
}


class Choice(NamedTuple):
    """This is what a caller may ask of any plot."""

    metric: str | None = None
    """By default, each task's primary metric."""
    labels: Collection[str] | None = None
    axes: Axes | None = None


class _Drawing(NamedTuple):
    systems: pd.DataFrame
    data: pd.DataFrame
    """The rows of the plot's own frame."""
    unadapted: Any
    metric: Any
    look: dict[str, dict[str, Any]]
    axes: Axes | None

    def column(self, kind: str) -> "pd.Series[float]":
        return self.systems[f"{kind}_{self.metric.name}"]


class PlotKind(NamedTuple):
    make: Callable[[_Drawing], Axes | None]
    frame: str
    caption: str


def draw(name: str, frames: Frames, task: str, choice: Choice | None = None) -> Figure | None:
    kind, summary, choice = PLOTS[name], of_task(frames["summary"], task), choice or Choice()
    if (metric := _metric(of_task(frames["metrics"], task), choice)) is None:
        return None
    unadapted = next(iter(records(summary[summary["is_unadapted"]])), None)
    systems = ranked(_chosen(summary[summary["full_size"]], choice), metric)
    data = of_task(frames[kind.frame], task)
    for column in {"system", "other"} & set(data.columns):
        data = data[data[column].isin(systems["system"])]
    look = looks(frames["results"]["label"])
    look = {row.system: look[row.label] for row in records(systems)}
    with styled(summary["system"]):
        return _figure(kind.make(_Drawing(systems, data, unadapted, metric, look, choice.axes)))


def size_curve(frames: Frames, choice: Choice | None = None) -> Figure | None:
    """Draw the size curve, with a panel for each task."""
    choice = choice or Choice()
    curve, metric = _chosen(frames["curve"], choice), _metric(frames["metrics"], choice)
    if curve["size"].isna().all() or metric is None:
        return None
    tasks, look = curve.groupby("task", sort=False), looks(frames["results"]["label"])
    columns = min(3, len(tasks))
    rows = math.ceil(len(tasks) / columns)
    with styled([*curve["label"], *curve["task"]]):
        figure = Plot(figsize=(2 + 4.6 * columns, 3.9 * rows), layout="constrained")
        for place, (task, points) in enumerate(tasks, 1):
            axes = choice.axes or figure.add_subplot(rows, columns, place)
            _curve_panel(axes, points, metric.name, look)
            varied = points.dropna(subset="size")["vary"].unique()
            axes.set(
                xlabel=", or ".join(_AMOUNTS.get(name, name) for name in varied),
                ylabel=metric.title,
            )
            axes.set_title(label(str(task), 50))
        add_legend(axes, list(curve["label"].unique()), look)
    return _figure(axes)


def domain_map(frames: Frames, choice: Choice | None = None) -> Figure | None:
    """Draw each adapted system's gain on each test set as a heat map."""
    choice = choice or Choice()
    found, metric = _chosen(frames["domains"], choice), _metric(frames["metrics"], choice)
    if not (rows := records(found[(found["role"] == "") & found["gain"].notna()])):
        return None
    several = len({(row.pair, row.out_domain) for row in rows}) > 1
    names = [
        f"{row.label} ({row.pair} {row.out_domain}:{row.in_domain})"
        if several
        else f"{row.label} ({row.in_domain})"
        for row in rows
    ]
    systems, tested = list(dict.fromkeys(names)), list(dict.fromkeys(found["test_domain"]))
    gains = np.full((len(systems), len(tested)), np.nan)
    with styled([*systems, *tested]):
        axes = new_plot(choice.axes, 1.6 + 0.4 * len(systems), max(WIDTH, 3 + 0.8 * len(tested)))
        for name, row in zip(names, rows, strict=True):
            up, across = systems.index(name), tested.index(row.test_domain)
            gains[up, across] = row.gain if metric.higher_is_better else -row.gain
            text = f"{row.gain:+z.{max(0, metric.decimals - 1)}f}{mark(row.answer)}"
            axes.text(across, up, text, ha="center", va="center", size=9)
        reach = np.nanmax(np.abs(gains)) or 1
        shades = LinearSegmentedColormap.from_list("gain", ["#e8935f", "#f7f7f7", "#6fa8dc"])
        _heat_map(axes, gains, systems, tested, cmap=shades, vmin=-reach, vmax=reach)
        axes.set(title=f"Change of {metric.title}", xlabel="tested on", ylabel="adapted to")
    return _figure(axes)


def _heat_map(axes: Axes, values: Any, rows: list[str], columns: list[str], **colours: Any) -> None:
    across, up = (np.arange(len(names) + 1) - 0.5 for names in (columns, rows))
    axes.grid(False)
    axes.pcolormesh(across, up, values, edgecolors="white", **colours)
    titles = [label(name) for name in columns]
    axes.set_xticks(range(len(columns)), titles, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(rows)), [label(name) for name in rows])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _curve_panel(axes: Axes, points: pd.DataFrame, metric: str, look: dict[str, Any]) -> None:
    for name, line in points.sort_values("size").groupby("label", sort=False):
        style, scores = look[str(name)], line[metric].to_numpy()
        low, high = (line[f"{metric}_paired_{end}"].to_numpy() for end in ("low", "high"))
        band = {"color": style["color"], "alpha": 0.15, "linewidth": 0}
        if line["size"].notna().all():
            sizes = line["size"].to_numpy(float)
            axes.plot(sizes, scores, **style)
            axes.fill_between(sizes, low, high, **band)
        elif not math.isnan(scores[0]):
            axes.axhline(scores[0], color=style["color"], linestyle="--")
            axes.axhspan(low[0], high[0], **band)
    if ticks := sorted(map(float, points["size"].dropna().unique())):
        axes.set_xlim(max(ticks[0], 1) / 1.2, max(ticks[-1], 1) * 1.2)
        logarithmic(axes, ticks)


def _chosen(frame: pd.DataFrame, choice: Choice) -> pd.DataFrame:
    return frame if choice.labels is None else frame[frame["label"].isin(choice.labels)]


def _metric(metrics: pd.DataFrame, choice: Choice) -> Any:
    chosen = metrics["name"] == choice.metric if choice.metric else metrics["primary"]
    return next(iter(records(metrics[chosen])), None)


def _figure(axes: Axes | None) -> Figure | None:
    return None if axes is None else axes.figure.figure


def _gains(drawing: _Drawing) -> Axes | None:
    tested = drawing._replace(systems=drawing.systems[drawing.column("gain").notna()])
    if not (rows := records(tested.systems)):
        return None
    axes = new_plot(drawing.axes, max(3.8, 1 + 0.28 * len(rows)))
    values = zip(*map(tested.column, ("gain", "low", "high", "answer")), strict=True)
    for place, (gain, low, high, answer) in enumerate(values):
        colour = {"better": BETTER, "worse": WORSE}.get(str(answer), UNCLEAR)
        axes.plot([low, high], [place, place], color=colour, linewidth=2.5)
        axes.plot(gain, place, "o", color=colour)
    shared = len({row.baseline for row in rows}) == 1
    names = [row.system if shared else f"{row.system} vs {row.baseline}" for row in rows]
    axes.set_yticks(range(len(rows)), [label(name, 34) for name in names])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.axvline(0, color="black", linewidth=0.8)
    baseline = label(rows[0].baseline, 40) if shared else "its own baseline"
    axes.set(title="Gains", xlabel=f"{drawing.metric.title} minus that of {baseline}")
    return axes


def _pairwise(drawing: _Drawing) -> Axes | None:
    if drawing.data.empty:
        return None
    metric = drawing.metric
    scored = drawing.systems.dropna(subset=metric.name)
    names = list(scored.sort_values(metric.name, ascending=not metric.higher_is_better)["system"])
    count = len(names)
    axes = new_plot(drawing.axes, max(3.8, 1.5 + 0.3 * count), max(WIDTH, 2 + 0.42 * count))
    outcomes = np.full((count, count), np.nan)
    for pair in records(drawing.data):
        first, second = names.index(pair.system), names.index(pair.other)
        outcome = {"better": 1, "worse": -1}.get(pair.answer, 0)
        outcomes[first, second], outcomes[second, first] = outcome, -outcome
        for row, column, gain in ((first, second, pair.gain), (second, first, -pair.gain)):
            # Beyond this many, the numbers are too small to read and slow to draw.
            if count <= 16:
                shown = f"{gain:+z.{max(0, metric.decimals - 1)}f}"
                axes.text(column, row, shown, ha="center", va="center", size=8).set_in_layout(False)
    shades = ListedColormap(["#f5c9ae", "#eceef0", "#b3d1ee"])
    _heat_map(axes, outcomes, names, names, cmap=shades, vmin=-1, vmax=1)
    axes.set_title(f"{metric.title} of the row minus the column")
    return axes


def _lines(drawing: _Drawing, x: str, y: str) -> Axes:
    axes, look = new_plot(drawing.axes), drawing.look
    for (name, _), line in drawing.data.sort_values(x).groupby(["system", "seed"], sort=False):
        axes.plot(line[x], line[y], linewidth=1.2, markersize=3.5, **look[str(name)])
    add_legend(axes, [name for name in look if name in set(drawing.data["system"])], look)
    return axes


def _learning(drawing: _Drawing) -> Axes | None:
    if drawing.data.empty:
        return None
    axes = _lines(drawing, "update", "dev_bleu")
    axes.set(title="Learning curves", xlabel="updates", ylabel="score on dev")
    return axes


def _cut(drawing: _Drawing) -> Axes | None:
    if (points := drawing.data).empty:
        return None
    axes = _lines(drawing, "fraction", "perplexity")
    lowest = points.sort_values("perplexity").drop_duplicates(["system", "seed"])
    axes.scatter(lowest["fraction"], lowest["perplexity"], 130, "none", edgecolors="black")
    logarithmic(axes, sorted(points["fraction"].unique()), ".1%")
    axes.set(title="Choice of the cut", xlabel="share of the pool kept", ylabel="dev perplexity")
    return axes


def _points(drawing: _Drawing, shown: pd.DataFrame, x: str, y: str) -> Axes:
    axes = new_plot(drawing.axes)
    for name, across, up in zip(shown["system"], shown[x], shown[y], strict=True):
        axes.plot(across, up, linestyle="", markersize=8, **drawing.look[name])
    add_legend(axes, list(shown["system"]), drawing.look)
    axes.margins(0.08)
    return axes


def _cost(drawing: _Drawing) -> Axes | None:
    systems, metric = drawing.systems.dropna(subset=drawing.metric.name), drawing.metric
    shown = systems[(systems["seconds"] > 0) & (systems["role"] != "floor")]
    if len(shown) < 2:
        return None
    axes = _points(drawing, shown, "seconds", metric.name)
    if shown["seconds"].max() > 20 * shown["seconds"].min():
        logarithmic(axes)
    axes.set(title="Quality against cost", xlabel="seconds of training", ylabel=metric.title)
    return axes


def _forgetting(drawing: _Drawing) -> Axes | None:
    if (start := drawing.unadapted) is None:
        return None
    systems, metric = drawing.systems, drawing.metric
    shown = systems[(systems["role"] != "floor") & ~systems["is_unadapted"]]
    gain = shown[metric.name] - getattr(start, metric.name)
    shown = shown.assign(loss=start.out_bleu - shown["out_bleu"], gained=gain)
    if (shown := shown.dropna(subset=["loss", "gained"])).empty:
        return None
    axes = _points(drawing, shown, "loss", "gained")
    axes.axhline(0, color="black", linewidth=0.8)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(
        title=f"Gain against forgetting, from {label(start.label)}",
        xlabel="BLEU lost on the out domain",
        ylabel=f"change of {metric.title} on the in domain",
    )
    return axes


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
        _learning, "learning_curves", "The criterion's score in training, a line for each seed."
    ),
    "cost": PlotKind(
        _cost, "summary", "The score against training time, with that of the starting model."
    ),
    "forgetting": PlotKind(
        _forgetting, "summary", "All changes are from one system. The upper left is best."
    ),
    "cut": PlotKind(_cut, "cut_curves", "Dev perplexity of each selection. The lowest is ringed."),
}
