"""What each kind of report says, and in what order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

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

TITLE = "Domain adaptation results"


def brief_report(frames: Frames, costs: bool) -> list[Block]:
    """The tables and verdicts alone, for a terminal or a paper."""
    blocks: list[Block] = []
    for task in records(frames["tasks"]):
        blocks += [_title(task), *_scores(frames, task, costs)]
    return blocks


def overview(frames: Frames) -> list[Block]:
    notes = footnotes.overview_notes(frames["summary"], frames["tasks"], _terms(frames))
    return [
        Heading(2, "All tasks"),
        scores.overview_table(frames["summary"], records(frames["metrics"])[0], notes),
    ]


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
        blocks += [_title(task), *_scores(frames, task, costs=True)]
        if drawn := pictures[task.task]:
            blocks += [Heading(3, "Plots"), *(explained(it, frames, task.task) for it in drawn)]
        blocks += _behind_the_scores(frames, task.task)
    terms = [cells(*term) for term in _terms(frames).items()]
    return [
        *blocks,
        Heading(2, "Settings"),
        Table(["shared by all systems", "value"], terms, text_columns=2),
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


def _scores(frames: Frames, task: Any, costs: bool) -> Iterator[Block]:
    summary = of_task(frames["summary"], task.task)
    metrics = records(of_task(frames["metrics"], task.task))
    caveats = details.caveats(of_task(frames["notes"], task.task))
    notes = footnotes.score_notes(summary, task, metrics, _terms(frames), caveats)
    audit = details.audit_note(
        of_task(frames["audit"], task.task), footnotes.pretrained_note(summary)
    )
    verdicts = [
        f"Verdict {scores.TIERS[row.tier].lower()}: {row.text}"
        for row in records(of_task(frames["verdicts"], task.task))
    ]
    yield scores.score_table(summary, metrics, verdicts, [*notes, audit])
    if costs and summary["bleu"].notna().any():
        yield scores.cost_table(summary)
    if summary["sd_bleu"].notna().any():
        yield scores.seed_table(summary, metrics)


def _behind_the_scores(frames: Frames, task: str) -> Iterator[Block]:
    order = list(scores.ranked(of_task(frames["summary"], task))["system"])
    yield Heading(3, "Diagnostics")
    yield details.diagnostics_table(of_task(frames["diagnostics"], task), order)
    if len(bands := of_task(frames["bands"], task)):
        yield Heading(3, "Scores by fuzzy match")
        yield details.bands_table(bands, order)
    if (fitted := details.fitted_table(of_task(frames["notes"], task))).rows:
        yield Heading(3, "Fitted and measured values")
        yield fitted
    examples = of_task(frames["examples"], task)
    yield from details.example_tables(examples[examples["system"] == featured_system(frames, task)])
