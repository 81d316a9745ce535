"""A report as a notebook, with its tables and plots already in it."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import nbformat
import pandas as pd
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from damt_bench.reports.contents import ALL_TASKS, TITLE, explained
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
    ("Verdicts", "verdicts", "task tier advice"),
    ("Scores", "summary", "task system tier in_pairs status seeds"),
    (
        "Gains",
        "summary",
        "task system baseline gain_{metric} low_{metric} high_{metric} p_holm_{metric}",
    ),
    ("Across domains", "domains", "task label score gain low high answer"),
    ("How much data", "curve_answers", "task text"),
    ("Scores by length", "lengths", "task system band sentences {metric}"),
    ("Scores by fuzzy match", "bands", "task system band sentences {metric}"),
    ("Flagged lines", "flags", ""),
    ("Diagnostics", "diagnostics", ""),
    ("Fitted and measured values", "notes", ""),
    ("Splits, tests and signatures", "tasks", "task split test signature_bleu signature_ter"),
    ("Settings shared by all systems", "terms", ""),
    ("Leak audit", "audit", ""),
)
_HELPERS = """
def table(name):
    frame = damt_bench.load_results(run, name, baseline=baseline, metric=metric)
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
    metric = frames["ranking"].attrs["metric"]["name"]
    others = [name for name in frames["metrics"]["name"].unique() if name != metric]
    opening = [
        "import pandas as pd\n\nimport damt_bench\n",
        'run = "."  # this notebook lies in its run folder',
        f"baseline = {baseline!a}  # None tests each system against its own",
        f'metric = "{metric}"  # or {", ".join(others)}',
        f"systems = {list(frames['results']['label'].unique())!a}\n".replace("<", "\\x3c"),
        *(f'pd.set_option("{name}", {value})' for name, value in _DISPLAY.items()),
        f"\n{_HELPERS}",
    ]
    cells = [new_markdown_cell(f"# {TITLE}\n\n{_INSTALL}"), new_code_cell("\n".join(opening))]
    sections = list(_SECTIONS)
    if published:
        sections.append(("Published scores: not comparable", "published", ""))
    for title, name, columns in sections:
        if (frame := frames[name]).empty:
            continue
        if title == "Scores":
            columns = " ".join([columns, *frames["metrics"]["name"].unique()])
            if frame["pretraining_data"].any():
                columns += " pretraining_data"
        code = f'table("{name}")'
        if columns:
            code += f"[[{', '.join(map(_spelled, columns.split()))}]]"
            frame = frame[columns.format(metric=metric).split()]
        cells += [new_markdown_cell(f"## {title}"), _cell(code, _shown(frame))]
    if not frames["sentences"].empty:
        cells += _exploring()
    if curve:
        cells += _picture(explained(curve, frames), 'plot("curve")', "## Size curve\n\n")
    for picture in pictures.get(ALL_TASKS, ()):
        cells += _picture(explained(picture, frames), f'plot("{picture.name}")', "")
    for position, task in enumerate(frames["tasks"]["task"]):
        for picture in (drawn := pictures.get(task, ())):
            code = f'plot("{picture.name}", task={position})'
            heading = f"## Plots: {escape(task)}\n\n" if picture is drawn[0] else ""
            cells += _picture(explained(picture, frames, task), code, heading)

    for count, cell in enumerate((cell for cell in cells if cell.cell_type == "code"), 1):
        for numbered in (cell, *cell.outputs):
            numbered.execution_count = count
    for position, cell in enumerate(cells):
        cell.id = f"cell-{position}"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return str(nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel}))) + "\n"


def _spelled(column: str) -> str:
    """Return the code for a column's name, which may depend on the variable `metric`."""
    if column == "{metric}":
        return "metric"
    return f'f"{column}"' if "{" in column else f'"{column}"'


def _exploring() -> Iterator[Any]:
    yield new_markdown_cell("## Sentences and words\n\nRun these cells to look into the outputs.")
    shown = f"shown = [{', '.join(map(_spelled, _SHOWN))}, metric]"
    yield new_code_cell(f'sentences, words = table("sentences"), table("words")\n{shown}')
    for explanation, code in _EXPLORING:
        yield new_markdown_cell(explanation)
        yield new_code_cell(code)


def _shown(frame: pd.DataFrame) -> dict[str, str]:
    options: list[Any] = [part for option in _DISPLAY.items() for part in option]
    with pd.option_context(*options):
        return {"text/plain": repr(frame), "text/html": frame._repr_html_()}  # type: ignore[operator]


def _picture(picture: Picture, code: str, heading: str) -> list[Any]:
    data = {"text/plain": "<Figure>", "image/png": base64.b64encode(picture.png).decode()}
    return [new_markdown_cell(heading + escape(picture.caption)), _cell(code, data)]


def _cell(code: str, data: Mapping[str, str]) -> Any:
    return new_code_cell(code, outputs=[new_output("execute_result", data=dict(data))])
