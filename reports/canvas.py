"""The look that all plots share. Names are drawn as they are, never as formulas."""

import io
import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from damt_bench.reports.fonts import drawable, fallback_families

BETTER, WORSE, UNCLEAR = "#1a5fa8", "#c8551b", "#8a939c"
WIDTH = 6.4
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#222222", "#7b5ea7")
_MARKERS = "os^Dv<>PX"
_STYLE: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e6e9ec",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "pdf.fonttype": 42,
}


class Plot(Figure):
    """This is a figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


def rendered(figure: Figure, form: str) -> bytes:
    content = io.BytesIO()
    with styled():
        figure.savefig(content, format=form, dpi=120)
    return content.getvalue()


@contextmanager
def styled(names: Iterable[str] = ()) -> Iterator[None]:
    """Apply the shared look, with fonts for the `names` of the user's own that will be drawn."""
    with matplotlib.rc_context(_STYLE):
        if further := fallback_families(names):
            matplotlib.rcParams["font.family"] = [*matplotlib.rcParams["font.family"], *further]
        yield


def new_plot(given: Axes | None, height: float = 3.8, width: float = WIDTH) -> Axes:
    return given or Plot(figsize=(width, height), layout="constrained").add_subplot()


def label(name: str, width: int = 24) -> str:
    return textwrap.fill(drawable(name), width, max_lines=3, placeholder="…")


def looks(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Return a colour and a marker for each label, which are the same in every plot."""
    return {
        name: {"color": _COLOURS[place % len(_COLOURS)], "marker": _MARKERS[place % len(_MARKERS)]}
        for place, name in enumerate(dict.fromkeys(names))
    }


def add_legend(axes: Axes, names: Sequence[str], look: dict[str, dict[str, Any]]) -> None:
    """Put a legend beside the plot, which widens to make room for many systems."""
    columns = math.ceil(len(names) / 16)
    handles = [Line2D([], [], linestyle="", **look[name]) for name in names]
    # Matplotlib hides a label that starts with an underscore.
    texts = [f" {label(name)}" for name in names]
    if not isinstance(figure := axes.figure, Plot):  # The user's own, whose layout is theirs.
        axes.legend(handles, texts, ncols=columns, handletextpad=0)
        return
    figure.set_figwidth(figure.get_figwidth() + 1.6 * (columns - 1))
    figure.legend(handles, texts, loc="outside right upper", ncols=columns, handletextpad=0)


def logarithmic(axes: Axes, ticks: Sequence[float] | None = None, form: str = ",.10g") -> None:
    """Make the horizontal axis logarithmic, with plain numbers on it."""
    if ticks and not ticks[0]:
        axes.set_xscale("symlog", linthresh=[*ticks, 1][1], linscale=0.4)
        axes.set_xlim(-0.15 * [*ticks, 1][1], 1.2 * max(ticks[-1], 1))
    else:
        axes.set_xscale("log")
    low, high = axes.get_xlim()
    if ticks is not None and (len(ticks) <= 7 or not ticks[0]):
        axes.set_xticks(ticks)
        axes.minorticks_off()
    else:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: format(value, form)))
    axes.xaxis.set_minor_formatter(NullFormatter())
