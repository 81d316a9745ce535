"""What stands under a table of scores."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from damt_bench.reports.document import records
from damt_bench.reports.scores import DATA, MARKS


def score_notes(
    summary: pd.DataFrame,
    task: Any,
    metrics: Sequence[Any],
    terms: Mapping[str, str],
    caveats: Sequence[str],
) -> list[str]:
    """What a reader must know to trust one task's table."""
    rows = records(summary)
    notes = [f"{row.system}: {row.problem}." for row in rows if row.status != "ok"]
    notes += caveats
    if task.changed_outputs:
        notes.append(
            f"These outputs no longer give their scores in results.csv: {task.changed_outputs}. "
            "This table scores the files as they are now."
        )
    if task.rescored_ter:
        notes.append("TER has Asian support here, but may lack it in this folder's results.csv.")
    if tested := [row for row in rows if row.baseline]:
        labels = dict(zip(summary["system"], summary["label"], strict=True))
        against: dict[str, dict[str, None]] = {}
        for row in tested:
            against.setdefault(labels[row.baseline], {})[row.label] = None
        usual, *rare = sorted(against, key=lambda label: -len(against[label]))
        exceptions = "".join(f"; {label} for {', '.join(against[label])}" for label in rare)
        notes.append(f"Baseline: {usual}{exceptions}. gain and p (corrected) are for BLEU.")
        notes.append(f"{MARKS}: {task.test}.")
    notes.append(_seeds_note(summary))
    read = {name for row in rows for name in row.reads.split()}
    if legend := [
        f"{short} = {meaning}" for name, (short, meaning) in DATA.items() if name in read
    ]:
        notes.append(f"data: {'; '.join(legend)}.")
    if (summary["in_pairs"] > 0).any():
        notes.append("pairs: how many in-domain training pairs the system had.")
    notes.append(terms_note(terms))
    notes += _variants(rows, terms)
    notes.append(f"Split: {task.split}")
    return notes + [f"{metric.title}: {metric.signature}" for metric in metrics]


def overview_notes(
    summary: pd.DataFrame, tasks: pd.DataFrame, terms: Mapping[str, str]
) -> list[str]:
    return [
        f"BLEU. {MARKS} within each task. Each task's own table states its split.",
        _seeds_note(summary),
        *filter(None, [pretrained_note(summary)]),
        terms_note(terms),
        *(f"BLEU: {signature}" for signature in tasks["signature_bleu"].unique()),
    ]


def terms_note(terms: Mapping[str, str]) -> str:
    names = {
        "start": "Start",
        "pretraining": "Pre-training",
        "backbone": "Backbone",
        "preset": "Preset",
        "suite": "Suite",
        "vary": "Varied (lines follow @)",
    }
    return " ".join(f"{title}: {terms[key]}." for key, title in names.items() if key in terms)


def pretrained_note(summary: pd.DataFrame) -> str:
    """Empty when every system was trained from nothing."""
    labels = ", ".join(summary.loc[summary["pretraining_data"] != "", "label"].unique())
    return labels and (
        f"The training data of the pretrained model behind {labels} is unknown and unaudited, "
        "and may hold the test set."
    )


def _seeds_note(summary: pd.DataFrame) -> str:
    if summary["seeds"].max() == 1:
        return "One seed: the tests do not cover the variation between trainings."
    note = "Scores are means over seeds. ± is BLEU's standard deviation. Tests and intervals cover "
    if summary["seeds"].min() == 1:
        return f"{note}the test set and the seeds, except between two systems with one seed each."
    return f"{note}the test set and the seeds."


def _spelled(options: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key} = {value if isinstance(value, str) else json.dumps(value)}"
        for key, value in options.items()
    )


def _variants(rows: Sequence[Any], terms: Mapping[str, str]) -> list[str]:
    """Each method's options, and how a labelled variant departs from those or the run's terms."""
    plain = {row.method: json.loads(row.options) for row in rows if row.label == row.method}
    notes = {}
    for row in rows:
        if row.tier == "external":
            continue
        if row.label == row.method:
            if plain[row.method]:
                notes[row.label] = f"{row.label} has {_spelled(plain[row.method])}."
            continue
        usual = {**terms, **plain.get(row.method, {})}
        given = {key: getattr(row, key) for key in ("start", "backbone") if getattr(row, key)}
        changes = {
            key: value
            for key, value in {**given, **json.loads(row.options)}.items()
            if key not in usual or usual[key] != value
        }
        how = f" with {_spelled(changes)}" if changes else ""
        notes[row.label] = f"{row.label} is {row.method}{how}."
    return list(notes.values())
