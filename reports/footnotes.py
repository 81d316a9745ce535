"""What stands under a table of scores."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from damt_bench.reports.document import records
from damt_bench.reports.flag_wording import COUNTED
from damt_bench.reports.scores import MARKS

_MOST_LISTED = 5


def key_note(summary: pd.DataFrame, task: Any) -> str:
    """Return one line on the marks, and on how models were chosen."""
    sentences = []
    if summary["baseline"].any():
        sentences.append("* better, † worse than the baseline (p < 0.05).")
    if summary["reads"].str.contains("in-dev").any() or (summary["updates"] > 0).any():
        sentences.append(f"Models were chosen by {task.criterion}.")
    return " ".join(sentences)


def flag_notes(flags: pd.DataFrame, summary: pd.DataFrame, task: Any) -> Iterator[tuple[str, str]]:
    """Yield how many test lines have each flag: for the worst systems, and for all of them."""
    lines = summary.set_index("system")["seeds"] * task.sentences
    for flag, found in flags.groupby("flag", sort=False):
        totals = found.groupby("system", sort=False)["lines"].sum()
        shares = (totals / lines[totals.index]).sort_values(ascending=False, kind="stable")
        counts = [f"{name} {totals[name]:,} of {lines[name]:,}" for name in shares.index]
        worst = counts
        if len(counts) > _MOST_LISTED:
            worst = counts[: _MOST_LISTED - 1]
            worst.append(f"and no greater share for {len(counts) - len(worst)} other systems")
        title = COUNTED.get(str(flag), str(flag)).capitalize()
        yield f"{title}: {', '.join(worst)}.", f"{title}: {', '.join(counts)}."


def method_notes(
    summary: pd.DataFrame, task: Any, metrics: Sequence[Any], terms: Mapping[str, str]
) -> list[str]:
    """Return what a reader must know to repeat one task's table."""
    notes = []
    if summary["baseline"].any():
        notes.append(
            f"gain and p are for {metrics[0].title}. All p have Holm's correction, after a "
            f"{task.test}."
        )
    notes += [_seeds_note(summary), terms_note(terms), *_options(records(summary), terms)]
    notes.append(f"Split: {task.split}")
    return notes + [f"{metric.title}: {metric.signature}" for metric in metrics]


def overview_notes(
    summary: pd.DataFrame, metrics: pd.DataFrame, metric: Any, terms: Mapping[str, str]
) -> list[str]:
    signatures = metrics.loc[metrics["name"] == metric.name, "signature"].unique()
    return [
        f"{metric.title}. {MARKS} within each task. Each task's own table states its split.",
        _seeds_note(summary),
        *filter(None, [pretrained_note(summary)]),
        terms_note(terms),
        *(f"{metric.title}: {signature}" for signature in signatures),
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
    """Return a warning on pretrained models, or nothing if all systems started from scratch."""
    pretrained = summary.loc[summary["pretraining_data"] != "", "label"]
    labels = naming(list(pretrained.unique()), list(summary["label"].unique()))
    return labels and (
        f"The training data of the pretrained model behind {labels} is unknown and unaudited, "
        "and may hold the test set."
    )


def memory_note(audit: pd.DataFrame, summary: pd.DataFrame, task: Any) -> str:
    """Return a warning if the audit took test lines out of pairs that some system learned from."""
    found = audit.loc[audit["check"] == "test_in_memory", "count"].sum()
    if not (found and summary["in_pairs_from"].any()):
        return ""
    return (
        f"{found:,} of {task.sentences:,} test lines were also in the memory. Their pairs were "
        "taken out of it, so the table leaves out what exact matches save."
    )


def naming(systems: Collection[str], everyone: Collection[str], opening: str = "all") -> str:
    """Return a list of the systems or, where that is long, of the few exceptions."""
    others = [name for name in everyone if name not in systems]
    if len(systems) <= max(_MOST_LISTED, len(others)):
        return ", ".join(systems)
    return f"{opening} systems but {', '.join(others)}" if others else f"{opening} systems"


def spelled(options: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{key} = {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in options.items()
    )


def _seeds_note(summary: pd.DataFrame) -> str:
    if summary["seeds"].max() == 1:
        return "One seed: the tests do not cover the variation between trainings."
    note = "Scores are means over seeds, ± their standard deviation. Tests and intervals cover "
    if summary["seeds"].min() == 1:
        return f"{note}the test set and the seeds, except between two systems with one seed each."
    return f"{note}the test set and the seeds."


def _options(rows: Sequence[Any], terms: Mapping[str, str]) -> list[str]:
    """Return each system's options in use, with any start or backbone that is not the run's."""
    notes = {}
    for row in rows:
        if row.tier == "external":
            continue
        # The run's settings leave out what had no effect, such as the start of a pretrained model.
        own = {key: getattr(row, key) for key in ("start", "backbone") if key in terms}
        options = {key: value for key, value in own.items() if value not in ("", terms[key])}
        options |= json.loads(row.options_in_use)
        if row.label != row.method:
            how = f" with {spelled(options)}" if options else ""
            notes[row.label] = f"{row.label} is {row.method}{how}."
        elif options:
            notes[row.label] = f"{row.label} has {spelled(options)}."
    return list(notes.values())
