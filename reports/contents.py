"""What each kind of report says, and in what order."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from damt_bench.reports import details, domain_tables, footnotes, scores
from damt_bench.reports.document import (
    Advice,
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
ALL_TASKS = ""
"""Among the pictures of each task, the key of those that show all tasks."""
_BANDS = {
    "lengths": ("length", "the number of words in the source"),
    "bands": (
        "fuzzy match",
        "how closely a test source matches its nearest in-domain training source, by edit "
        "distance over words",
    ),
}


def terminal_report(frames: Frames, costs: bool, asked: Collection[str] = ()) -> list[Block]:
    """Return the tables and verdicts. A minor metric is shown only if it is `asked` for."""
    blocks: list[Block] = []
    for task in records(frames["tasks"]):
        metrics = [row for row in _metrics(frames, task) if not row.minor or row.name in asked]
        table = _score_table(frames, task, metrics, "terminal")
        leaks = details.removed_leaks(of_task(frames["audit"], task.task))
        blocks += [_title(task), replace(table, notes=[*table.notes, *leaks])]
        blocks += _further_tables(frames, task, metrics, costs)
    if len(frames["tasks"]) > 1:
        blocks += overview(frames)
    return [*blocks, *_domains(frames)]


def paper_report(frames: Frames, metrics: Sequence[str] = ()) -> list[Block]:
    """Return the tables for a paper. If `metrics` are named, scores are given by those alone."""
    blocks = overview(frames)
    for task in records(frames["tasks"]):
        known = {row.name: row for row in _metrics(frames, task)}
        shown = [known[name] for name in metrics if name in known] or list(known.values())
        tables = [_score_table(frames, task, shown, "paper"), *_further_tables(frames, task, shown)]
        blocks += [_title(task), *(_of(task, table) for table in tables)]
    return [*blocks, *_domains(frames)]


def overview(frames: Frames) -> list[Block]:
    metrics, metric = frames["metrics"], _primary(frames)
    notes = footnotes.overview_notes(frames["summary"], metrics, metric, _terms(frames))
    table = replace(scores.overview_table(frames["summary"], metric), details=notes)
    ranks = [rank_table(frames["ranking"], folded=True)] if len(frames["tasks"]) > 1 else []
    return [Heading(2, "All tasks"), table, *ranks]


def full_report(
    frames: Frames, pictures: Mapping[str, Sequence[Picture]], curve: Picture | None
) -> list[Block]:
    """Return every table and plot. `pictures` holds each task's plots."""
    blocks: list[Block] = [Heading(1, TITLE), Paragraph(footnotes.terms_note(_terms(frames)))]
    if len(frames["tasks"]) > 1:
        blocks += overview(frames)
    blocks += _domains(frames)
    blocks += (explained(picture, frames) for picture in pictures.get(ALL_TASKS, ()))
    if curve:
        blocks += [Heading(2, "Size curve"), explained(curve, frames)]
    for task in records(frames["tasks"]):
        metrics = _metrics(frames, task)
        tables = [_score_table(frames, task, metrics, "page")]
        tables += _further_tables(frames, task, metrics)
        blocks += [_title(task), *(_of(task, table) for table in tables)]
        if drawn := pictures.get(task.task):
            blocks.append(Heading(3, "Plots"))
            blocks += (explained(picture, frames, task.task) for picture in drawn)
        blocks += (_of(task, block) for block in _behind_the_scores(frames, task.task, metrics[0]))
    return [*blocks, *_settings(frames)]


def supplement(frames: Frames) -> list[Block]:
    """Return the tables of the full report that `paper_report` lacks."""
    blocks: list[Block] = []
    for task in records(frames["tasks"]):
        behind = _behind_the_scores(frames, task.task, _metrics(frames, task)[0])
        blocks += (_of(task, block) for block in behind)
    return [*blocks, *_settings(frames)]


def _domains(frames: Frames) -> list[Block]:
    if frames["domains"].empty:
        return []
    metric, questions = _primary(frames), frames["domain_questions"]
    tables = list(domain_tables.matrix_tables(frames["domains"], metric))
    if len(questions):
        tables.append(domain_tables.question_table(questions, metric))
    return [Heading(2, "Across domains"), *tables]


def _primary(frames: Frames) -> Any:
    metrics = frames["metrics"]
    return records(metrics[metrics["name"] == frames["ranking"].attrs["metric"]["name"]])[0]


def _settings(frames: Frames) -> list[Block]:
    terms = [cells(*term) for term in _terms(frames).items()]
    return [
        Heading(2, "Settings"),
        Table(["shared by all systems", "value"], terms, 2, name="settings", caption="Settings"),
        details.options_table(frames["summary"]),
    ]


def explained(picture: Picture, frames: Frames, task: str | None = None) -> Picture:
    """Return the picture with its stand-in labels explained. One of no `task` draws the tasks."""
    from damt_bench.reports.fonts import stand_in_note

    summary = frames["summary"] if task is None else of_task(frames["summary"], task)
    note = stand_in_note([*summary["label"], *(summary["task"] if task is None else ())])
    return replace(picture, caption=f"{picture.caption} {note}".strip())


def _featured_system(frames: Frames, task: str, metric: Any) -> str | None:
    """Return whose sentences are shown: the verdict's choice, or the best that has a baseline."""
    summary = scores.ranked(of_task(frames["summary"], task), metric)
    tested = list(summary.loc[(summary["baseline"] != "") & summary["full_size"], "system"])
    chosen = [name for name in of_task(frames["verdicts"], task)["system"] if name in tested]
    return next(iter(chosen + tested), None)


def _terms(frames: Frames) -> dict[str, str]:
    return dict(zip(frames["terms"]["name"], frames["terms"]["value"], strict=True))


def _metrics(frames: Frames, task: Any) -> list[Any]:
    return records(of_task(frames["metrics"], task.task))


def _title(task: Any) -> Heading:
    tested = "" if task.test_domain == task.in_domain else f", tested on {task.test_domain}"
    return Heading(2, f"{task.pair}, from {task.out_domain} to {task.in_domain}{tested}")


def _of(task: Any, block: Block) -> Block:
    if not isinstance(block, Table):
        return block
    caption = f"{block.caption}: {_title(task).text}"
    return replace(block, name=f"{task.task} {block.name}", caption=caption)


def _score_table(frames: Frames, task: Any, metrics: Sequence[Any], place: scores.Place) -> Table:
    def frame(name: str) -> pd.DataFrame:
        return of_task(frames[name], task.task)

    summary, published = frame("summary"), frame("published_here")
    flagged = list(footnotes.flag_notes(frame("flags"), summary, task))
    notes = [
        footnotes.key_note(summary, task),
        *published["source"].unique(),
        *(f"{row.system}: {row.problem}." for row in records(summary) if row.status != "ok"),
        *details.caveats(frame("notes"), list(summary["system"])),
        *(short for short, _ in flagged),
        footnotes.pretrained_note(summary),
        footnotes.memory_note(frame("audit"), summary, task),
    ]
    folded = footnotes.method_notes(summary, task, metrics, _terms(frames))
    folded += [whole for short, whole in flagged if whole != short]
    folded.append(details.audit_note(frame("audit")))
    return replace(
        scores.score_table(summary, metrics, published, place),
        advice=list(_advice(frame("verdicts"), place)),
        notes=list(filter(None, notes)),
        details=folded,
    )


def _advice(verdicts: pd.DataFrame, place: scores.Place) -> Iterator[Advice]:
    """Yield each tier's verdict, or one for both if they say the same."""
    for _, agreeing in verdicts.groupby("text", sort=False):
        row, *others = records(agreeing)
        tier = "with or without in-domain pairs" if others else scores.TIERS[row.tier].lower()
        text = f"Verdict {tier}: {row.advice}"
        # Files are handed on, so they hold no local path.
        if row.has_local_path and place != "terminal":
            yield Advice(f"{text} damt-bench report prints the command.")
        else:
            yield Advice(text, row.command)


def _further_tables(
    frames: Frames, task: Any, metrics: Sequence[Any], costs: bool = True
) -> Iterator[Table]:
    summary, primary = of_task(frames["summary"], task.task), _metrics(frames, task)[0]
    if summary["size"].notna().any():
        curve, answers = (of_task(frames[name], task.task) for name in ("curve", "curve_answers"))
        yield details.curve_table(curve, answers, primary)
    if costs and summary["bleu"].notna().any():
        yield scores.interval_table(summary, metrics[0])
        yield scores.cost_table(summary, metrics[0])
    if costs and summary["sd_bleu"].notna().any():
        yield scores.seed_table(summary, primary, metrics)


def _behind_the_scores(frames: Frames, task: str, metric: Any) -> Iterator[Block]:
    order = list(scores.ranked(of_task(frames["summary"], task), metric)["system"])
    yield Heading(3, "Diagnostics")
    yield details.diagnostics_table(of_task(frames["diagnostics"], task), order)
    for name, (by, how) in _BANDS.items():
        if len(bands := of_task(frames[name], task)):
            yield Heading(3, f"Scores by {by}")
            yield details.bands_table(bands, order, metric, by, how)
    if len(words := of_task(frames["words"], task)):
        yield Heading(3, "Words gained and lost")
        yield details.words_table(words, order)
    if (fitted := details.fitted_table(of_task(frames["notes"], task))).rows:
        yield Heading(3, "Fitted and measured values")
        yield fitted
    if len(missed := of_task(frames["missed_terms"], task)):
        yield Heading(3, "Terms most often missed")
        yield details.missed_terms_table(missed, order)
    examples, featured = of_task(frames["examples"], task), _featured_system(frames, task, metric)
    yield from details.example_tables(examples[examples["system"] == featured])
    if len(sentences := of_task(frames["sentences"], task)):
        yield details.sentence_list(sentences, order)
