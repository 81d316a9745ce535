"""A report as a notebook, with the outputs that running it would give already in it."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import nbformat
import pandas as pd
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from damt_bench.reports.contents import TITLE, explained
from damt_bench.reports.document import Frames, Picture
from damt_bench.reports.markdown import escape

_DISPLAY = {
    "display.max_colwidth": None,
    "display.max_columns": None,
    "display.max_rows": None,
    "display.precision": 3,
    "display.html.use_mathjax": False,
}
_INSTALL = (
    "To run this, install damt-bench into the kernel's Python: `pip install .` in a clone of it. "
    "No model is needed. Change the variables in the first cell, and run all cells again."
)
# Each section's title, its frame, and the columns shown (all of them where none are named).
_SECTIONS = (
    ("Verdicts", "verdicts", "task tier text"),
    ("Scores", "summary", "task system tier in_pairs status seeds"),
    (
        "Gains",
        "summary",
        "task system baseline gain_{metric} low_{metric} high_{metric} p_holm_{metric}",
    ),
    ("How much data", "curve_answers", "task text"),
    ("Scores by length", "lengths", "task system band sentences {metric}"),
    ("Scores by fuzzy match", "bands", ""),
    ("Diagnostics", "diagnostics", ""),
    ("Fitted and measured values", "notes", ""),
    ("Splits, tests and signatures", "tasks", "task split test signature_bleu signature_ter"),
    ("Terms shared by all systems", "terms", ""),
    ("Leak audit", "audit", ""),
)
_HELPERS = """
def table(name):
    frame = damt_bench.load_results(run, name, baseline=baseline)
    if frame.empty or "system" not in frame or name in ("verdicts", "published"):
        return frame
    return frame[frame["system"].str.partition(" @ ")[0].isin([*systems, "(reference)"])]


def plot(name, task=None):
    return damt_bench.plot(run, name, task, baseline=baseline, metric=metric, systems=systems)"""
# Each one's explanation, and an expression over the frame `sentences` or `words`.
_EXPLORING = (
    (
        "`sentences` has a row for each output. These are the worst of over five words.",
        'sentences[sentences["length"] > 5].nsmallest(5, metric)[shown]',
    ),
    (
        "Filter by text, here for sources with a digit. `fuzzy_match` is the share that a source "
        "has in common with its nearest in-domain training source.",
        'sentences[sentences["source"].str.contains(r"\\d")].head(5)[[*shown, "fuzzy_match"]]',
    ),
    (
        "The systems side by side.",
        'sentences.pivot_table("output", ["task", "line", "source"], "system", "first").head(5)',
    ),
    (
        "The words that each system gains and loses most against its baseline.",
        'words.groupby(["task", "system", "change"]).head(3)',
    ),
)
_SHOWN = ["line", "system", "source", "reference", "output"]


def to_notebook(
    frames: Frames,
    pictures: Mapping[str, Sequence[Picture]],
    curve: Picture | None,
    baseline: str | None,
    published: bool,
) -> str:
    opening = [
        "import pandas as pd\n\nimport damt_bench\n",
        'run = "."  # this notebook lies in its run folder',
        f"baseline = {baseline!a}  # None tests each system against its own",
        f'metric = "bleu"  # or {", ".join(frames["metrics"]["name"].unique()[1:])}',
        f"systems = {list(frames['results']['label'].unique())!a}\n".replace("<", "\\x3c"),
        *(f'pd.set_option("{name}", {value})' for name, value in _DISPLAY.items()),
        f"\n{_HELPERS}",
    ]
    cells = [new_markdown_cell(f"# {TITLE}\n\n{_INSTALL}"), new_code_cell("\n".join(opening))]
    sections = [*_SECTIONS, *[("Published scores: not comparable", "published", "")] * published]
    for title, name, columns in sections:
        if (frame := frames[name]).empty:
            continue
        if title == "Scores":
            columns = " ".join([columns, *frames["metrics"]["name"].unique()])
            columns += " pretraining_data" * bool(frame["pretraining_data"].any())
        code = f'table("{name}")'
        if columns:
            code += f"[[{', '.join(map(_spelled, columns.split()))}]]"
            frame = frame[columns.format(metric="bleu").split()]
        cells += [new_markdown_cell(f"## {title}"), _cell(code, _shown(frame))]
    if not frames["sentences"].empty:
        cells += _exploring(frames)
    if curve:
        cells += _picture(explained(curve, frames), 'plot("curve")', "## Size curve\n\n")
    for position, (task, drawn) in enumerate(pictures.items()):
        for picture in drawn:
            code = f'plot("{picture.name}", task={position})'
            heading = f"## Plots: {escape(task)}\n\n" if picture is drawn[0] else ""
            cells += _picture(explained(picture, frames, task), code, heading)

    for count, cell in enumerate((it for it in cells if it.cell_type == "code"), 1):
        for numbered in (cell, *cell.outputs):
            numbered.execution_count = count
    for position, cell in enumerate(cells):
        cell.id = f"cell-{position}"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return str(nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel}))) + "\n"


def _spelled(column: str) -> str:
    return "metric" if column == "{metric}" else f'{"f" * ("{" in column)}"{column}"'


def _exploring(frames: Frames) -> Iterator[Any]:
    yield new_markdown_cell("## Sentences and words")
    shown = f"shown = [{', '.join(map(_spelled, _SHOWN))}, metric]"
    yield new_code_cell(f'sentences, words = table("sentences"), table("words")\n{shown}')
    names = {"metric": "bleu", "shown": [*_SHOWN, "bleu"]}
    names |= {name: frames[name] for name in ("sentences", "words")}  # type: ignore[misc]
    for explanation, code in _EXPLORING:
        yield new_markdown_cell(explanation)
        yield _cell(code, _shown(eval(code, names)))  # The cell's own code, which is a constant.


def _shown(frame: pd.DataFrame) -> dict[str, str]:
    options: list[Any] = [part for option in _DISPLAY.items() for part in option]
    with pd.option_context(*options):
        return {"text/plain": repr(frame), "text/html": frame._repr_html_()}  # type: ignore[operator]


def _picture(picture: Picture, code: str, heading: str) -> list[Any]:
    data = {"text/plain": "<Figure>", "image/png": base64.b64encode(picture.png).decode()}
    return [new_markdown_cell(heading + escape(picture.caption)), _cell(code, data)]


def _cell(code: str, data: Mapping[str, str]) -> Any:
    return new_code_cell(code, outputs=[new_output("execute_result", data=dict(data))])
