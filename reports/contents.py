"""What each kind of report says, and in what order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from damt_bench.reports import details, footnotes, scores
from damt_bench.reports.document import (
    Block,
    Frames,
    Heading,
    Paragraph,
    Picture,
    Table,
    cells,
    of_task,
    records,
)
from damt_bench.reports.rank_table import rank_table

TITLE = "Domain adaptation results"
_BANDS = {
    "lengths": ("length", "the number of words in the source"),
    "bands": (
        "fuzzy match",
        "how closely a test source matches its nearest in-domain training source, by edit "
        "distance over words",
    ),
}


def terminal_report(frames: Frames, costs: bool) -> list[Block]:
    """The tables and verdicts, with only those notes that must not be missed."""
    blocks: list[Block] = []
    for task in records(frames["tasks"]):
        blocks += [_title(task), *_scores(frames, task, costs, notes=False)]
    if len(frames["tasks"]) > 1:
        blocks += [Heading(2, "All tasks"), *(replace(it, notes=[]) for it in _over_tasks(frames))]
    return blocks


def paper_report(frames: Frames) -> list[Block]:
    blocks = overview(frames)
    for task in records(frames["tasks"]):
        blocks += [_title(task), *_scores(frames, task, costs=True, notes=True)]
    return blocks


def overview(frames: Frames) -> list[Block]:
    return [Heading(2, "All tasks"), *_over_tasks(frames)]


def _over_tasks(frames: Frames) -> Iterator[Table]:
    notes = footnotes.overview_notes(frames["summary"], frames["tasks"], _terms(frames))
    yield scores.overview_table(frames["summary"], records(frames["metrics"])[0], notes)
    if len(frames["tasks"]) > 1:
        yield rank_table(frames["ranking"])


def full_report(
    frames: Frames, pictures: Mapping[str, Sequence[Picture]], curve: Picture | None
) -> list[Block]:
    """`pictures` holds each task's plots."""
    blocks: list[Block] = [Heading(1, TITLE), Paragraph(footnotes.terms_note(_terms(frames)))]
    if len(frames["tasks"]) > 1:
        blocks += overview(frames)
    if curve:
        blocks += [Heading(2, "Size curve"), explained(curve, frames)]
    for task in records(frames["tasks"]):
        blocks += [_title(task), *_scores(frames, task, costs=True, notes=True)]
        if drawn := pictures.get(task.task):
            blocks += [Heading(3, "Plots"), *(explained(it, frames, task.task) for it in drawn)]
        blocks += (_of(task, block) for block in _behind_the_scores(frames, task.task))
    terms = [cells(*term) for term in _terms(frames).items()]
    return [
        *blocks,
        Heading(2, "Settings"),
        Table(["shared by all systems", "value"], terms, 2, name="settings", caption="Settings"),
        details.options_table(frames["summary"]),
    ]


def explained(picture: Picture, frames: Frames, task: str | None = None) -> Picture:
    """With its stand-in labels in its caption. Only the curve, which has no `task`, draws tasks."""
    from damt_bench.reports.fonts import stand_in_note

    summary = frames["summary"] if task is None else of_task(frames["summary"], task)
    note = stand_in_note([*summary["label"], *(summary["task"] if task is None else ())])
    return replace(picture, caption=f"{picture.caption} {note}".strip())


def featured_system(frames: Frames, task: str) -> str | None:
    """Whose sentences are shown: the verdict's choice, or else the best that has a baseline."""
    summary = scores.ranked(of_task(frames["summary"], task))
    tested = list(summary.loc[(summary["baseline"] != "") & summary["full_size"], "system"])
    chosen = [name for name in of_task(frames["verdicts"], task)["system"] if name in tested]
    return next(iter(chosen + tested), None)


def _terms(frames: Frames) -> dict[str, str]:
    return dict(zip(frames["terms"]["name"], frames["terms"]["value"], strict=True))


def _title(task: Any) -> Heading:
    return Heading(2, f"{task.pair}, from {task.out_domain} to {task.in_domain}")


def _of(task: Any, block: Block) -> Block:
    if not isinstance(block, Table):
        return block
    caption = f"{block.caption}: {_title(task).text}"
    return replace(block, name=f"{task.task} {block.name}", caption=caption)


def _scores(frames: Frames, task: Any, costs: bool, notes: bool) -> Iterator[Block]:
    def frame(name: str) -> pd.DataFrame:
        return of_task(frames[name], task.task)

    summary, metrics, published = (
        frame("summary"),
        records(frame("metrics")),
        frame("published_here"),
    )
    under = [footnotes.key_note(summary, task), *published["source"].unique()]
    under += footnotes.warning_notes(summary, task, details.caveats(frame("notes")))
    pretrained = footnotes.pretrained_note(summary)
    if notes:
        under += footnotes.method_notes(summary, task, metrics, _terms(frames))
        under.append(details.audit_note(frame("audit"), pretrained))
    else:
        under += [*details.removed_leaks(frame("audit")), pretrained]
    verdicts = [
        f"Verdict {scores.TIERS.get(row.tier, row.tier).lower()}: {row.text}"
        for row in records(frame("verdicts"))
    ]
    table = scores.score_table(summary, metrics, published)
    tables = [replace(table, verdicts=verdicts, notes=list(filter(None, under)))]
    if summary["size"].notna().any():
        tables.append(details.curve_table(frame("curve"), frame("curve_answers")))
    if costs and summary["bleu"].notna().any():
        tables += [scores.interval_table(summary), scores.cost_table(summary)]
    if costs and summary["sd_bleu"].notna().any():
        tables.append(scores.seed_table(summary, metrics))
    yield from (_of(task, table) for table in tables)


def _behind_the_scores(frames: Frames, task: str) -> Iterator[Block]:
    order = list(scores.ranked(of_task(frames["summary"], task))["system"])
    yield Heading(3, "Diagnostics")
    yield details.diagnostics_table(of_task(frames["diagnostics"], task), order)
    for name, (by, how) in _BANDS.items():
        if len(bands := of_task(frames[name], task)):
            yield Heading(3, f"Scores by {by}")
            yield details.bands_table(bands, order, by, how)
    if len(words := of_task(frames["words"], task)):
        yield Heading(3, "Words gained and lost")
        yield details.words_table(words, order)
    if (fitted := details.fitted_table(of_task(frames["notes"], task))).rows:
        yield Heading(3, "Fitted and measured values")
        yield fitted
    if len(missed := of_task(frames["missed_terms"], task)):
        yield Heading(3, "Terms most often missed")
        yield details.missed_terms_table(missed, order)
    examples = of_task(frames["examples"], task)
    yield from details.example_tables(examples[examples["system"] == featured_system(frames, task)])
    if len(sentences := of_task(frames["sentences"], task)):
        yield details.sentence_list(sentences, order)
