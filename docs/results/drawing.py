"""The plots of docs/results.md, from a run's results.csv."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from damt_bench.reports.canvas import add_legend, looks, new_plot, styled


def forgetting(rows: pd.DataFrame, axes: Axes) -> None:
    scores = rows.groupby("label", sort=False)[["bleu", "out_bleu"]].mean()
    changes = (scores - scores.loc["unadapted"]).drop(["source", "unadapted"])
    changes, look = changes.sort_values("bleu", ascending=False), looks(changes.index)
    for label, change in changes.iterrows():
        axes.plot(-change["out_bleu"], change["bleu"], markersize=8, **look[str(label)])
    axes.axhline(0, color="black", linewidth=0.8)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set(xlabel="BLEU lost on the out domain", ylabel="BLEU gained on the in domain")
    add_legend(axes, list(changes.index), look)


PLOTS = {"forgetting": forgetting}


def save(
    draw: Callable[[pd.DataFrame, Axes], None], rows: pd.DataFrame, path: Path, stamp: str
) -> None:
    with styled():
        axes = new_plot(None, 4.2, 7.2)
        draw(rows, axes)
        axes.figure.figure.savefig(path, dpi=100, metadata={"Software": None, "Source": stamp})
