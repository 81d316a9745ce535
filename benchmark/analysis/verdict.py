"""Which method to use, in three sentences that a rerun would not reverse."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from damt_bench.analysis.rerun import command_with_more_seeds
from damt_bench.analysis.size_curves import best_size, enough
from damt_bench.analysis.summary import Records
from damt_bench.analysis.task_results import ScoredSystem, TaskResults
from damt_bench.reports.numbers import duration
from damt_bench.results.record import FLOOR, SEEN_DEV, UNADAPTED
from damt_bench.scoring.seeds import ALPHA

LEAST_SENTENCES = 50
TIERS = ("no in-domain pairs", "in-domain pairs")
BOTH_TIERS = "with or without in-domain pairs"
_MOST_NAMED = 3
# They would only repeat BLEU and chrF2.
_UNWEIGHED = ("bleu", "chrf1", "ter")
_Z = 1.96


class _Verdict(NamedTuple):
    answer: str
    systems: tuple[str, ...]
    text: str


def verdicts(task: TaskResults) -> Records:
    """One for each tier that has an adapted system. Whoever has pairs may also use the others."""
    best = [best_size(task, _candidates(sizes)) for sizes in task.by_label.values()]
    found = {}
    for reach, tier in enumerate(TIERS, 1):
        allowed = [it for it in best if it.tier in TIERS[:reach] and it.first.method != FLOOR]
        if any(it.tier == tier and it.first.method not in UNADAPTED for it in allowed):
            found[tier] = _decide(task, [system for system in allowed if system.status == "ok"])
    if len(found) == 2 and len({(it.answer, it.systems) for it in found.values()}) == 1:
        found = {BOTH_TIERS: found[TIERS[1]]}
    for tier, (answer, systems, text) in found.items():
        first, *others = systems or ("",)
        yield {
            "tier": tier,
            "answer": answer,
            "system": first,
            "others": ", ".join(others),
            "text": text,
        }


def assumed_training_noise(task: TaskResults, system: ScoredSystem) -> float:
    """The standard deviation of BLEU over seeds, where one seed cannot tell it."""
    if len(system.rows) > 1 or not system.reads:
        return 0.0
    if system.pretrained or not system.first.backbone:
        return 1.0
    # Small networks that start from nothing have varied this much.
    return max(3.5, 0.15 * task.score(system, "bleu"))


def _candidates(sizes: Sequence[ScoredSystem]) -> Sequence[ScoredSystem]:
    """Size 0 is the unadapted system, which has a row of its own."""
    return [it for it in sizes if it.status == "ok" and it.first.size != 0] or sizes[-1:]


def _decide(task: TaskResults, systems: list[ScoredSystem]) -> _Verdict:
    if (lines := task.folder.line_count(task.name, "test")) < LEAST_SENTENCES:
        text = f"Too little data to tell: test has {lines} sentences, and needs {LEAST_SENTENCES}."
        return _Verdict("too little data", (), text)
    if len(systems) < 2:
        text = "No verdict: fewer than two systems finished without failing or collapsing."
        return _Verdict("no verdict", (), text)

    leader, *rivals = sorted(systems, key=lambda it: (-task.score(it, "bleu"), _seconds(task, it)))
    doubts = {rival: doubt for rival in rivals if (doubt := _doubt(task, leader, rival))}
    chosen = [leader, *doubts]
    names = tuple(_name(task, system) for system in chosen)
    gains = _gains(task, chosen[:_MOST_NAMED])
    if not doubts:
        lead = task.score(leader, "bleu") - task.score(rivals[0], "bleu")
        text = (
            f"Use {names[0]}. It leads {rivals[0].first.label} by {lead:.1f} BLEU, beyond the "
            f"noise of the test set and of training. {gains}"
        )
        return _Verdict("use", names, text.strip())

    rest = names[_MOST_NAMED:]
    further = [f"one of {len(rest)} more"] if len(rest) > 1 else rest
    listed = " or ".join([*names[:_MOST_NAMED], *further])
    rival = next(iter(doubts))
    disagreements = [it for other in doubts if (it := _disagreement(task, leader, other))]
    reasons = dict.fromkeys([doubts[rival], *disagreements[:1], _cheaper(task, chosen)])
    # More seeds cannot tell apart what these very outputs do not.
    enough_sentences = task.tests("bleu").on_test_set(leader.name, rival.name).p < ALPHA
    where = "" if enough_sentences else "add test sentences and "
    command = command_with_more_seeds(task, chosen[:_MOST_NAMED])
    sentences = (
        f"Use {listed}: {'; '.join(reasons)}.",
        gains,
        f"To settle it, {where}run {command}",
    )
    text = " ".join(filter(None, sentences))
    return _Verdict("either", names, text)


def _doubt(task: TaskResults, leader: ScoredSystem, rival: ScoredSystem) -> str | None:
    """Why the rival may be as good, if it may."""
    tests, label = task.tests("bleu"), leader.first.label
    lead = tests.difference(leader.name, rival.name)
    assumed = [assumed_training_noise(task, system) for system in (leader, rival)]
    error = math.hypot((lead.high - lead.low) / (2 * _Z), *assumed)
    if tests.on_test_set(leader.name, rival.name).p >= ALPHA:
        return f"{label} leads by {lead.gain:.1f} BLEU, within the noise of the test set"
    if lead.p >= ALPHA:
        return f"{label} leads by {lead.gain:.1f} BLEU, within the noise of training"
    if any(assumed) and lead.gain < _Z * error:
        return f"{label} leads by {lead.gain:.1f} BLEU, which another seed could reverse"
    both_on_dev = {leader.name, rival.name} <= task.statistics("dev").keys()
    if both_on_dev and SEEN_DEV not in task.folder.notes(rival.first):
        on_dev = task.tests("bleu", "dev").difference(rival.name, leader.name)
        if on_dev.gain > 0 and on_dev.p < ALPHA:
            return f"{label} leads on test, but {rival.first.label} on dev"
    return _disagreement(task, leader, rival)


def _disagreement(task: TaskResults, leader: ScoredSystem, rival: ScoredSystem) -> str | None:
    against = [
        metric.title or name
        for name, metric in task.metrics.items()
        if name not in _UNWEIGHED
        and metric.direction * (task.score(rival, name) - task.score(leader, name)) > 0
    ]
    if not against:
        return None
    return (
        f"the metrics disagree, with {leader.first.label} ahead on BLEU and {rival.first.label} "
        f"on {' and '.join(against)}"
    )


def _gains(task: TaskResults, systems: Sequence[ScoredSystem]) -> str:
    if (unadapted := task.unadapted) is None:
        return ""
    if not (adapted := [system for system in systems if system is not unadapted]):
        return "No method gains over it."
    before, out_before = (task.score(unadapted, "bleu", split) for split in ("test", "out-test"))
    gains, losses = [], []
    for system in (_recommended(task, it) for it in adapted):
        label, out = system.first.label, task.score(system, "bleu", "out-test")
        gains.append(f"{task.score(system, 'bleu') - before:+.1f} BLEU for {label}")
        if out_before - out > max(2.0, 0.1 * out_before):
            losses.append(f"{out:.1f} for {label}")
    lost = f", but the out domain is lost: from {out_before:.1f} BLEU to {' and '.join(losses)}"
    return f"The gain over {unadapted.first.label} is {' and '.join(gains)}{lost * bool(losses)}."


def _cheaper(task: TaskResults, systems: Sequence[ScoredSystem]) -> str:
    first, second, *more = sorted(systems, key=lambda system: _seconds(task, system))
    if _seconds(task, first) == _seconds(task, second) and not more:
        return "neither is cheaper"
    times = (duration(_seconds(task, system)) for system in (first, second))
    return f"{first.first.label} is {'cheapest' if more else 'cheaper'} ({' against '.join(times)})"


def _seconds(task: TaskResults, system: ScoredSystem) -> float:
    """To train it and to translate the test set."""
    translating = task.folder.line_count(task.name, "test") / system.mean("sentences_per_second")
    return system.mean("seconds") + (0 if math.isnan(translating) else translating)


def _recommended(task: TaskResults, system: ScoredSystem) -> ScoredSystem:
    return enough(task, _candidates(task.by_label[system.first.label]))


def _name(task: TaskResults, system: ScoredSystem) -> str:
    return _recommended(task, system).name
