"""What stands under a table of scores."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from damt_bench.reports.document import records
from damt_bench.reports.scores import MARKS


def warning_notes(summary: pd.DataFrame, task: Any, caveats: Sequence[str]) -> list[str]:
    """What must not be missed, even in a terminal."""
    notes = [f"{row.system}: {row.problem}." for row in records(summary) if row.status != "ok"]
    notes += caveats
    if task.changed_outputs:
        notes.append(
            f"These outputs no longer give their scores in results.csv: {task.changed_outputs}. "
            "This table scores the files as they are now."
        )
    if task.rescored_ter:
        notes.append("TER has Asian support here, but may lack it in this folder's results.csv.")
    return notes


def key_note(summary: pd.DataFrame, task: Any) -> str:
    """One line on the marks, and on how models were chosen."""
    chooses = summary["reads"].str.contains("in-dev").any() or (summary["updates"] > 0).any()
    marks = "* better, † worse than the baseline (p < 0.05)." * bool(summary["baseline"].any())
    return f"{marks}{f' Models were chosen by {task.criterion}.' * bool(chooses)}".strip()


def method_notes(
    summary: pd.DataFrame, task: Any, metrics: Sequence[Any], terms: Mapping[str, str]
) -> list[str]:
    """What a reader must know to repeat one task's table."""
    notes = []
    if summary["baseline"].any():
        notes.append(f"gain and p are for BLEU. All p have Holm's correction, after a {task.test}.")
    notes += [_seeds_note(summary), terms_note(terms), *_variants(records(summary), terms)]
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
        # The terms leave out what had no effect, such as the start of a pretrained model.
        applied = [key for key in ("start", "backbone") if key in terms]
        given = {key: getattr(row, key) for key in applied if getattr(row, key)}
        changes = {
            key: value
            for key, value in {**given, **json.loads(row.options)}.items()
            if key not in usual or usual[key] != value
        }
        how = f" with {_spelled(changes)}" if changes else ""
        notes[row.label] = f"{row.label} is {row.method}{how}."
    return list(notes.values())
