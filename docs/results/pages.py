"""Writes the tables of docs/results.md, and all of runs.md, from the CSVs here."""

import math
import re
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

HERE = Path(__file__).parent
TITLES = {
    "bleu": "BLEU",
    "chrf2": "chrF2",
    "ter": "TER",
    "bertscore": "BERTScore",
    "dev_bleu": "Dev BLEU",
    "out_bleu": "Out-of-domain BLEU",
    "copy_rate": "Words copied, %",
}
NEGLIGIBLE = 0.5
"""In BLEU. A gain that is shown to be smaller does not bear a claim out."""
MARKED = re.compile(
    r"^(<!-- (table|by-domain|matrix|claims)(.*?) -->\n).*?^(<!-- end -->)", re.M | re.S
)


def listed(file: str) -> dict[str, Any]:
    return tomllib.loads((HERE / file).read_text("utf-8"))


def rows_of(run: str) -> pd.DataFrame:
    return pd.read_csv(HERE / f"{run}.csv")


def markdown(header: Sequence[str], lines: Iterable[Sequence[str]], align: str = "---:") -> str:
    rule = ["---", *[align] * (len(header) - 1)]
    return "".join(f"| {' | '.join(line)} |\n" for line in (header, rule, *lines))


def number(value: float, column: str) -> str:
    return "" if pd.isna(value) else f"{value:.{4 if column == 'bertscore' else 2}f}"


def cell(seeds: pd.Series) -> str:
    mean = number(seeds.mean(skipna=False), str(seeds.name))
    return mean + (f" ± {seeds.std():.2f}" if seeds.nunique() > 1 else "")


def collapse(seeds: pd.DataFrame) -> str:
    return " (collapsed)" if seeds["status"].eq("collapsed").any() else ""


def table(rows: pd.DataFrame, columns: Sequence[str]) -> str:
    """One task's systems, the best in BLEU first."""
    systems = sorted(rows.groupby("label", sort=False), key=lambda it: -it[1]["bleu"].mean())
    lines = (
        [f"`{name}`{collapse(seeds)}", *(cell(seeds[it]) for it in columns)]
        for name, seeds in systems
    )
    return markdown(["System", *(TITLES[it] for it in columns)], lines)


def by_domain(rows: pd.DataFrame, columns: Sequence[str]) -> str:
    """BLEU in each domain or pair, its mean rank, and the means of other columns, best first."""
    task = "pair" if rows["pair"].nunique() > 1 else "in_domain"
    bleu = rows.pivot_table("bleu", "label", task, sort=False)
    ranks = (-bleu).rank().mean(axis=1)
    cells = {key: cell(seeds["bleu"]) for key, seeds in rows.groupby(["label", task])}
    means = rows.groupby("label")[[*columns]].mean().where(bleu.notna().all(axis=1), axis=0)
    lines = [
        [
            f"`{label}`",
            f"{ranks[label]:.1f}",
            *(cells.get((label, it), "") for it in bleu),
            *(number(means.loc[label, it], it) for it in columns),
        ]
        for label in sorted(ranks.index, key=lambda it: (ranks[it], -bleu.loc[it].mean()))
    ]
    if rows["backbone"].astype("string").str.startswith("hf:").any():
        published = listed("../../benchmark/analysis/published.toml")["suite"]["opus-samples"]
        scores = published["bleu"][rows["pair"][0]]
        for place, system in enumerate(published["systems"]):
            figures = [f"{scores[domain][place]:.1f}" for domain in bleu]
            lines.append([f"{system} (published)", "", *figures, *[""] * len(columns)])
    header = ["System", "Rank", *bleu, *(f"Mean {TITLES[it]}" for it in columns)]
    return markdown(header, lines)


def matrix(run: str) -> str:
    """BLEU on each test set, of the systems for several domains and of those for one."""
    rows = pd.read_csv(HERE / "domains" / f"{run}-matrix.csv")
    is_single = ~rows["in_domain"].str.contains("+", regex=False)
    rows = rows[~(is_single & rows["role"].notna())]
    names = "`" + rows["label"] + "`" + (" on " + rows["in_domain"] + " alone").where(is_single, "")
    bleu = rows.pivot_table("score", names, "test_domain", sort=False)
    lines = ([str(name), *(number(it, "bleu") for it in row)] for name, row in bleu.iterrows())
    return markdown(["System", *bleu], lines)


def gain(run: str, system: str, other: str) -> tuple[float, float, float]:
    """With its 95% interval. Over several tasks, their mean: the test sets are independent."""
    name, _, language_pair = run.partition(" ")
    pairs = pd.read_csv(HERE / "gains" / f"{name}.csv")
    pairs = pairs[pairs["task"].str.startswith(language_pair)]
    ahead = pairs[(pairs["system"] == system) & (pairs["other"] == other)]
    behind = pairs[(pairs["system"] == other) & (pairs["other"] == system)]
    flipped = {"gain": -behind["gain"], "low": -behind["high"], "high": -behind["low"]}
    found = pd.concat([ahead, pd.DataFrame(flipped)])
    if found.empty:
        raise ValueError(f"{run} does not compare {system} with {other}.")
    mean, allowance = found["gain"].mean(), seed_allowance(name)
    below, above = (
        math.hypot(*(found[it] - found["gain"]) / len(found), allowance) for it in ("low", "high")
    )
    return mean, mean - below, mean + above


def seed_allowance(run: str) -> float:
    """What a run of one seed adds to an interval, by the pooled spread of a run with several."""
    if not (source := listed("claims.toml")["seeds_from"].get(run)):
        return 0.0
    rows = rows_of(source)
    variance = rows[rows["role"].isna()].groupby("label")["bleu"].var().mean()
    return 1.96 * math.sqrt(2 * variance)


def outcome(intervals: Sequence[tuple[float, float, float]], margin: float = NEGLIGIBLE) -> str:
    """A claim is that all these gains are there."""
    if all(low > 0 for _, low, _ in intervals):
        return "holds"
    return "does not hold" if any(high < margin for *_, high in intervals) else "undecided"


def claims(paper: str) -> str:
    stated, lines = listed("claims.toml"), []
    for claim in stated[paper]:
        intervals = [gain(claim["run"], *pair) for pair in claim["gains"]]
        answer = outcome(intervals, claim.get("margin", NEGLIGIBLE))
        # Of several gains, the least is shown.
        mean, low, high = min(intervals, key=lambda it: it[1] if answer == "holds" else it[2])
        # A bound that rounds to zero keeps its sign, which decides the claim.
        figures = f"{mean:+z.1f} ({low:+.1f} to {high:+.1f})".replace("-", "−")
        if "untested" in claim:
            answer = f"not tested: {claim['untested']}"
        lines.append([claim["claim"], answer, f"{stated['settings'][claim['run']]}: {figures}"])
    return markdown(["Claim", "Here", "Gain in BLEU"], lines, "---")


def every_run() -> str:
    text = (
        "# Every stored run\n\nWritten by `pages.py`. [Results](../results.md) says which version "
        "made them. ± is the standard deviation over seeds.\n"
    )
    for name, run in listed("runs.toml").items():
        text += f"\n## {name}\n\n```sh\n{run['command']}\n```\n\n{run['about']} [CSV]({name}.csv)\n"
        stored = rows_of(name)
        tested = stored.get("test_domain", stored["in_domain"])
        for (pair, outside, inside, test), rows in stored.groupby(
            ["pair", "out_domain", "in_domain", tested]
        ):
            inside += "" if test == inside else f", tested on {test}"
            columns = [it for it in TITLES if it in rows and rows[it].notna().any()]
            text += f"\n{pair}, {outside} to {inside}:\n\n{table(rows, columns)}"
    return text


def pages() -> dict[Path, str]:
    def filled(block: re.Match[str]) -> str:
        name, *columns = block[3].split()
        if block[2] in ("claims", "matrix"):
            return block[1] + (claims if block[2] == "claims" else matrix)(name) + block[4]
        make = table if block[2] == "table" else by_domain
        return block[1] + make(rows_of(name), columns) + block[4]

    results = HERE.parent / "results.md"
    return {results: MARKED.sub(filled, results.read_text("utf-8")), HERE / "runs.md": every_run()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
