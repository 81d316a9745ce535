"""A report as a notebook, with the outputs that running it would give already in it."""

import base64
from collections.abc import Mapping, Sequence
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
# Each section's title, its frame, and the columns shown (all of them where none are named).
_SECTIONS = (
    ("Verdicts", "verdicts", "task tier text"),
    ("Scores", "summary", "task system tier in_pairs status seeds"),
    ("Gains in BLEU", "summary", "task system baseline gain_bleu low_bleu high_bleu p_holm_bleu"),
    ("Splits, tests and signatures", "tasks", "task split test signature_bleu signature_ter"),
    ("Terms shared by all systems", "terms", ""),
    ("Diagnostics", "diagnostics", ""),
    ("Scores by fuzzy match", "bands", ""),
    ("Fitted and measured values", "notes", ""),
    ("Leak audit", "audit", ""),
)


def to_notebook(
    frames: Frames,
    pictures: Mapping[str, Sequence[Picture]],
    curve: Picture | None,
    baseline: str | None,
    published: bool,
) -> str:
    chosen = "" if baseline is None else ", baseline=baseline"
    opening = [
        "import pandas as pd\n\nimport damt_bench\n",
        'run = "."  # this notebook lies in its run folder',
        *([] if baseline is None else [f"baseline = {baseline!a}"]),
        *(f'pd.set_option("{name}", {value})' for name, value in _DISPLAY.items()),
    ]
    cells = [new_markdown_cell(f"# {TITLE}"), new_code_cell("\n".join(opening))]
    sections = [*_SECTIONS, *[("Published scores: not comparable", "published", "")] * published]
    for title, name, columns in sections:
        if frames[name].empty:
            continue
        code, frame = f'damt_bench.load_results(run, "{name}"{chosen})', frames[name]
        if columns:
            if title == "Scores":
                columns = " ".join([columns, *frames["metrics"]["name"].unique()])
            if title == "Scores" and frame["pretraining_data"].any():
                columns += " pretraining_data"
            listed = ", ".join(f'"{column}"' for column in columns.split())
            code, frame = f"{name} = {code}\n{name}[[{listed}]]", frame[columns.split()]
        cells += [new_markdown_cell(f"## {title}"), _cell(code, _shown(frame))]
    if curve:
        cells += _picture(
            explained(curve, frames), 'damt_bench.plot(run, "curve")', "## Size curve\n\n"
        )
    for position, (task, drawn) in enumerate(pictures.items()):
        for picture in drawn:
            code = f'damt_bench.plot(run, "{picture.name}", task={position}{chosen})'
            heading = f"## Plots: {escape(task)}\n\n" if picture is drawn[0] else ""
            cells += _picture(explained(picture, frames, task), code, heading)

    for count, cell in enumerate((it for it in cells if it.cell_type == "code"), 1):
        for numbered in (cell, *cell.outputs):
            numbered.execution_count = count
    for position, cell in enumerate(cells):
        cell.id = f"cell-{position}"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return str(nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel}))) + "\n"


def _shown(frame: pd.DataFrame) -> dict[str, str]:
    options: list[Any] = [part for option in _DISPLAY.items() for part in option]
    with pd.option_context(*options):
        return {"text/plain": repr(frame), "text/html": frame._repr_html_()}  # type: ignore[operator]


def _picture(picture: Picture, code: str, heading: str) -> list[Any]:
    data = {"text/plain": "<Figure>", "image/png": base64.b64encode(picture.png).decode()}
    return [new_markdown_cell(heading + escape(picture.caption)), _cell(code, data)]


def _cell(code: str, data: Mapping[str, str]) -> Any:
    return new_code_cell(code, outputs=[new_output("execute_result", data=dict(data))])
