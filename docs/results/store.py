"""Stores runs as the CSVs that the results pages are written from.

    python docs/results/store.py NAME RUN...

Then list NAME in runs.toml, and run pages.py.
"""

import sys
from pathlib import Path

import damt_bench

HERE = Path(__file__).parent
ACROSS_DOMAINS = {"domains": "matrix", "domain_questions": "questions", "bands": "bands"}

if __name__ == "__main__":
    name, *runs = sys.argv[1:]
    rows, pairs, diagnostics = (
        damt_bench.load_results(runs, table).drop(columns="run")
        for table in ("results", "pairwise", "diagnostics")
    )
    tasks = rows["pair"] + " " + rows["out_domain"] + ":" + rows["in_domain"]
    tasks += ("@" + rows["test_domain"]).where(rows["test_domain"] != rows["in_domain"], "")
    copied = diagnostics.set_index(["task", "system"])["copy_rate"]
    rows["copy_rate"] = [copied.get(it) for it in zip(tasks, rows["label"], strict=True)]
    rows.to_csv(HERE / f"{name}.csv", index=False)
    gains = pairs[["task", "system", "other", "gain", "low", "high"]]
    gains.round(3).to_csv(HERE / "gains" / f"{name}.csv", index=False)
    if rows["test_domain"].ne(rows["in_domain"]).any():
        for table, ending in ACROSS_DOMAINS.items():
            frame = damt_bench.load_results(runs, table).drop(columns="run").round(3)
            frame.to_csv(HERE / "domains" / f"{name}-{ending}.csv", index=False)
