"""Which method to use, in plain words: chosen on dev, and confirmed on test."""

from damt_bench.analysis.summary import Records, pairwise
from damt_bench.analysis.task_results import ScoredSystem, TaskResults
from damt_bench.results.record import DEFAULT_BASELINE, FLOOR
from damt_bench.scoring.seeds import ALPHA, seed_interval
from damt_bench.scoring.significance import Difference

MARGIN = 1.0
"""The loss of BLEU that is worth a saving."""
LEAST_SENTENCES = 50
TIERS = ("no in-domain pairs", "in-domain pairs")


def verdicts(task: TaskResults) -> Records:
    """One for each tier that has an adapted system. Whoever has pairs may also use the others."""
    for reach, tier in enumerate(TIERS, 1):
        allowed = [
            system
            for system in task.full_size
            if system.tier in TIERS[:reach] and system.first.method != FLOOR
        ]
        if any(it.tier == tier and it.first.method != "unadapted" for it in allowed):
            finished = [system for system in allowed if system.status == "ok"]
            answer, system, text = _decide(task, finished, (*TIERS[reach:], "ceiling"))
            yield {"tier": tier, "answer": answer, "system": system, "text": text}


def _decide(
    task: TaskResults, systems: list[ScoredSystem], richer_tiers: tuple[str, ...]
) -> tuple[str, str, str]:
    dev, test = (task.folder.line_count(task.name, split) for split in ("dev", "test"))
    if min(dev, test) < LEAST_SENTENCES:
        text = (
            f"Too little data to tell: dev has {dev} sentences and test has {test}, "
            f"and each needs {LEAST_SENTENCES}."
        )
        return "too little data", "", text
    systems = [system for system in systems if system.name in task.statistics("dev")]
    if len(systems) < 2:
        text = "No verdict: fewer than two systems finished without failing or collapsing."
        return "no verdict", "", text

    on_dev = task.tests("bleu", "dev")
    best = max(systems, key=lambda system: task.score(system, "bleu", "dev"))
    close = [it for it in systems if on_dev.difference(it.name, best.name).low >= -MARGIN]
    choice = min(close, key=lambda it: (it.mean("seconds"), -task.score(it, "bleu", "dev")))
    is_curve = len(task.full_size) < len(task.systems)
    where = "On dev, at the largest size" if is_curve else "On dev"
    if choice is best:
        why = f"{where}, {choice.name} is the best, and anything cheaper may lose more than 1 BLEU."
    else:
        why = (
            f"{where}, {choice.name} is the cheapest whose interval rules out a loss of more than "
            f"1 BLEU to the best, {best.name}."
        )
    baseline = task.baselines.get(choice.name)
    if baseline and baseline.tier in richer_tiers:
        # Losing to a system that the user lacks the data to build says nothing of the gain.
        baseline = next((it for it in systems if it.first.label == DEFAULT_BASELINE), None)
    answer, outcome = _confirm(task, choice, best, baseline, systems)
    opening = f"Use {choice.name}" if answer == "use" else answer.capitalize()
    opening += " to tell" if answer == "too little data" else ""
    return answer, choice.name, f"{opening}. {why} {outcome}"


def _confirm(
    task: TaskResults,
    choice: ScoredSystem,
    best: ScoredSystem,
    baseline: ScoredSystem | None,
    systems: list[ScoredSystem],
) -> tuple[str, str]:
    on_test = task.tests("bleu")
    to_best = on_test.difference(choice.name, best.name)
    if to_best.low < -MARGIN:
        return "not confirmed", f"But on test it is {_gap(to_best, best)}, so it may lose more."
    for rival in sorted(systems, key=lambda system: -task.score(system, "bleu")):
        if (behind := on_test.difference(choice.name, rival.name)).high < -MARGIN:
            return "not confirmed", f"But on test it is {_gap(behind, rival)}."

    if baseline is choice or (baseline is None and choice in task.baselines.values()):
        return "no clear gain", "It is the baseline itself, and test agrees."
    if baseline is None:
        return "use", "Test agrees. There is no baseline to measure its gain against."
    gain = on_test.difference(choice.name, baseline.name)
    outcome = f"On test it is {_gap(gain, baseline)}"
    seeds = len(choice.rows)
    if gain.gain > 0 and _corrected_p(task, choice, baseline) < ALPHA:
        basis = "This rests on one seed" if seeds == 1 else f"This covers its {seeds} seeds"
        return "use", f"{outcome}. {basis}."
    over_seeds, _ = seed_interval(task.scores(choice, "bleu"), task.scores(baseline, "bleu"))
    if gain.gain > 0 and over_seeds <= 0:
        doubt = f"Its {seeds} seeds differ, so another training may not repeat it"
        return "no clear gain", f"{outcome}: no significant gain. {doubt}."
    unknown = gain.low < -MARGIN and gain.high > MARGIN
    return "too little data" if unknown else "no clear gain", f"{outcome}: no significant gain."


def _corrected_p(task: TaskResults, choice: ScoredSystem, baseline: ScoredSystem) -> float:
    if task.baselines[choice.name] is baseline:
        return task.differences[choice.name]["p_holm_bleu"]
    names = {choice.name, baseline.name}
    found = next(it for it in pairwise(task) if {it["system"], it["other"]} == names)
    return float(found["p_holm"])


def _gap(difference: Difference, other: ScoredSystem) -> str:
    side = "below" if difference.gain < 0 else "above"
    return (
        f"{abs(difference.gain):.2f} BLEU {side} {other.name} "
        f"(95% interval {difference.low:+.2f} to {difference.high:+.2f})"
    )
