"""Writes the tables of docs/results.md, and all of runs.md, from the CSVs in this folder.

To publish a run, copy its results.csv here, list it in runs.toml, and run this file.
"""

import re
import tomllib
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
TITLES = {
    "bleu": "BLEU",
    "chrf2": "chrF2",
    "ter": "TER",
    "bertscore": "BERTScore",
    "dev_bleu": "Dev BLEU",
    "out_bleu": "Out-of-domain BLEU",
}
MARKED = re.compile(r"^(<!-- (\S+\.csv): (.*?) -->\n).*?^(<!-- end -->)", re.M | re.S)


def cell(seeds: pd.Series) -> str:
    if seeds.isna().any():
        return ""
    return f"{seeds.mean():.2f}" + (f" ± {seeds.std():.2f}" if seeds.nunique() > 1 else "")


def table(rows: pd.DataFrame, columns: list[str]) -> str:
    """One task's systems, the best in BLEU first."""
    names = rows["label"] + rows["size"].map(lambda it: "" if pd.isna(it) else f" @ {it:,.0f}")
    systems = sorted(rows.groupby(names, sort=False), key=lambda it: -it[1]["bleu"].mean())
    lines = [["System", *map(TITLES.get, columns)], ["---", *["---:"] * len(columns)]]
    lines += [[f"`{name}`", *(cell(seeds[it]) for it in columns)] for name, seeds in systems]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def every_run() -> str:
    text = "# Every stored run\n\nWritten by `tables.py`. ± is the standard deviation over seeds.\n"
    for file, run in tomllib.loads((HERE / "runs.toml").read_text("utf-8")).items():
        text += f"\n## {file}\n\n```sh\n{run['command']}\n```\n\n{run['about']} [CSV]({file}.csv)\n"
        tasks = pd.read_csv(HERE / f"{file}.csv").groupby(["pair", "out_domain", "in_domain"])
        for (pair, outside, inside), rows in tasks:
            columns = [it for it in TITLES if it in rows and rows[it].notna().any()]
            text += f"\n{pair}, {outside} to {inside}:\n\n{table(rows, columns)}"
    return text


def pages() -> dict[Path, str]:
    def filled(block: re.Match[str]) -> str:
        return block[1] + table(pd.read_csv(HERE / block[2]), block[3].split()) + block[4]

    results = HERE.parent / "results.md"
    return {results: MARKED.sub(filled, results.read_text("utf-8")), HERE / "runs.md": every_run()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
