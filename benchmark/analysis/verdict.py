"""Which method to use, as far as a rerun would not reverse it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import stdev

from damt_bench.analysis.rerun import with_more_seeds
from damt_bench.analysis.size_curves import least_as_good, scale_of
from damt_bench.analysis.summary import Records
from damt_bench.analysis.task_results import WITH_PAIRS, WITHOUT_PAIRS, ScoredSystem, TaskResults
from damt_bench.datasets.task_data import Resource
from damt_bench.metrics.metric_registry import described
from damt_bench.reports.advice import Cheapest, Doubt, Rival, Verdict, verdict_text
from damt_bench.scoring.judgement import LEAST_SENTENCES, Finding

MOST_NAMED = 3
FAR_BEHIND = 3.0
"""In points. A system that is further behind on the test set is never offered."""
CLEARLY_CHEAPER = 1.5
"""The least ratio of two costs that is reported. They must also differ by `_LEAST_SAVING`."""
_LEAST_SAVING = 10.0
# They would only repeat BLEU and chrF2.
_UNWEIGHED = ("chrf1", "ter")
_TRANSLATING_BACKBONES = ("hf:", "endpoint:")
_DEFAULT_ENCODER = "encoder:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def verdicts(task: TaskResults) -> Records:
    """Yield one for each tier that has an adapted system. Pairs allow the other tier's too."""
    best_sizes = [max(_sizes(task, label), key=task.merit) for label in task.by_label]
    allowed: list[ScoredSystem] = []
    for tier in (WITHOUT_PAIRS, WITH_PAIRS):
        own = [system for system in best_sizes if system.tier == tier and not system.is_source]
        allowed += own
        if any(system.first.role != "unadapted" for system in own):
            verdict = _decide(task, allowed)
            advice, rerun = verdict_text(verdict), verdict.rerun
            command = rerun.command if rerun else ""
            yield {
                "tier": tier,
                "answer": verdict.answer,
                "system": next(iter(verdict.systems), ""),
                "others": ", ".join(verdict.systems[1:]),
                "text": f"{advice} Run: {command}" if command else advice,
                "advice": advice,
                "command": command,
                "has_local_path": bool(rerun and rerun.has_local_path),
            }


def training_noise(task: TaskResults, system: ScoredSystem) -> float:
    """Return the standard deviation of one training's score: as assumed, or as seen if more."""
    if not system.is_trained_here:
        return 0.0
    scores = list(system.by_seed(task.primary.name).values())
    score, backbone = system.mean(task.primary.name), system.first.backbone
    assumed = point = task.primary.point(score)
    if backbone.startswith(_DEFAULT_ENCODER):
        assumed = 2.5 * point  # Over five seeds, back and the IBT family show 1.3 to 2.2.
    elif backbone and not backbone.startswith(_TRANSLATING_BACKBONES):
        # Small networks that learn to translate here have varied this much.
        assumed = min(max(3.5 * point, 0.15 * score), 5 * point)
    return max(assumed, stdev(scores)) if len(scores) > 1 else assumed


def _sizes(task: TaskResults, label: str) -> list[ScoredSystem]:
    """Return a label's sizes that could be recommended. Size 0 has a row of its own."""
    sizes, measured = task.by_label[label], task.measured(task.primary.name)
    usable = [system for system in sizes if system.status == "ok" and system.name in measured]
    return [system for system in usable if system.first.size != 0] or sizes[-1:]


def _decide(task: TaskResults, allowed: Sequence[ScoredSystem]) -> Verdict:
    scale, measured = scale_of(task, allowed[0]), task.measured(task.primary.name)
    if (lines := task.folder.line_count(task.name, "test")) < LEAST_SENTENCES:
        return Verdict("too little data", scale, sentences=(lines, LEAST_SENTENCES))
    scored = [system for system in allowed if system.name in measured]
    scored.sort(key=task.merit, reverse=True)
    sound = [system for system in scored if system.status == "ok"]
    scored = sound or scored
    if scored and task.source and not any(_beats_source(task, system) for system in scored):
        scores = {
            system.name: system.mean(task.primary.name) for system in (scored[0], task.source)
        }
        return Verdict("source", scale_of(task, scored[0]), scores=scores)
    if len(sound) < 2:
        return Verdict("no verdict", scale)
    return _choose(task, sound[0], sound[1:])


def _choose(task: TaskResults, leader: ScoredSystem, others: Sequence[ScoredSystem]) -> Verdict:
    rivals = {system: _rival(task, leader, system) for system in others}
    in_doubt = [system for system, rival in rivals.items() if rival.doubt]
    unsettled = [system for system in in_doubt if rivals[system].doubt != "equal"]
    close = [leader, *(system for system in in_doubt if _is_close(task, leader, system))]
    verdict = Verdict(
        "use", scale_of(task, leader), [_recommended(task, system).name for system in close]
    )
    if not unsettled and len(close) == 1:
        return _with_gains(task, replace(verdict, rivals=list(rivals.values())), close)

    # An open question among the offered systems comes before an equality.
    reasons = sorted(in_doubt, key=lambda system: (system not in close, system not in unsettled))
    verdict = replace(verdict, rivals=[rivals[system] for system in reasons])
    is_narrow = 1 < len(close) <= MOST_NAMED
    if unsettled or not is_narrow:
        # More seeds seldom tell apart what these very outputs do not.
        needs_sentences = any(rivals[system].doubt == "test set" for system in in_doubt)
        can_grow = not task.folder.manifest.settings.get("built_in_suite", True)
        rerun = with_more_seeds(task, [leader, *in_doubt])
        verdict = replace(
            verdict, rerun=rerun._replace(needs_sentences=needs_sentences and can_grow)
        )
    if not is_narrow:
        return _with_gains(task, replace(verdict, answer="undecided"), [leader])
    cheapest = _cheapest([_recommended(task, system) for system in close])
    return _with_gains(task, replace(verdict, answer="either", cheapest=cheapest), close)


def _rival(task: TaskResults, leader: ScoredSystem, system: ScoredSystem) -> Rival:
    ahead_on = [
        described(metric)["title"]
        for name, metric in task.metrics.items()
        if metric is not task.primary
        and name not in _UNWEIGHED
        and {leader.name, system.name} <= task.measured(name).keys()
        and task.tests(name).judge_outputs(system.name, leader.name).answer is Finding.BETTER
    ]
    doubt = _doubt(task, leader, system)
    if doubt is None and ahead_on and _is_close(task, leader, system):
        doubt = "metrics"
    lead = task.merit(leader) - task.merit(system)
    return Rival(_recommended(task, system).name, lead, doubt, ahead_on)


def _doubt(task: TaskResults, leader: ScoredSystem, rival: ScoredSystem) -> Doubt | None:
    """Return why the rival may be as good by the primary metric, or None if it is worse."""
    pair, names = (leader, rival), (leader.name, rival.name)
    on_outputs = task.tests().judge_outputs(*names)
    noise = math.hypot(*(training_noise(task, system) for system in pair))
    answer = on_outputs.with_noise(noise).answer
    # A lead that one seed would settle stays settled, though a t-test of two seeds cannot show it.
    has_seeds = all(len(system.rows) > 1 or not system.is_trained_here for system in pair)
    if has_seeds and answer is not Finding.BETTER:
        answer = task.tests().judge(*names).answer
    if answer is Finding.EQUAL:
        return "equal"
    if answer is Finding.BETTER:
        return "dev" if _is_ahead_on_dev(task, rival, leader) else None
    if on_outputs.answer is Finding.UNDECIDED:
        return "test set"
    return "training" if has_seeds else "one seed"


def _is_ahead_on_dev(task: TaskResults, system: ScoredSystem, other: ScoredSystem) -> bool:
    metric = task.primary.name if task.measured(task.primary.name, "dev") else "bleu"
    return (
        Resource.IN_DEV not in system.in_pairs_from
        and {system.name, other.name} <= task.measured(metric, "dev").keys()
        and task.tests(metric, "dev").judge(system.name, other.name).answer is Finding.BETTER
    )


def _beats_source(task: TaskResults, system: ScoredSystem) -> bool:
    if task.source is None or task.source.name not in task.measured(task.primary.name):
        return True
    return task.tests().judge_outputs(system.name, task.source.name).answer is Finding.BETTER


def _is_close(task: TaskResults, leader: ScoredSystem, system: ScoredSystem) -> bool:
    """Return whether a system may be offered beside the leader."""
    point = task.primary.point(leader.mean(task.primary.name))
    is_harmful = task.unadapted is not None and task.merit(system) < task.merit(task.unadapted)
    lead = task.merit(leader) - task.merit(system)
    return lead <= FAR_BEHIND * point and _beats_source(task, system) and not is_harmful


def _with_gains(task: TaskResults, verdict: Verdict, systems: Sequence[ScoredSystem]) -> Verdict:
    metric, unadapted = task.primary.name, task.unadapted
    if unadapted is None or not unadapted.by_seed(metric):
        return verdict
    adapted = [_recommended(task, system) for system in systems if system.label != unadapted.label]
    before = unadapted.mean("out_bleu")
    return replace(
        verdict,
        unadapted=unadapted.label,
        gains={system.name: system.mean(metric) - unadapted.mean(metric) for system in adapted},
        out_before=before,
        out_losers={
            system.name: system.mean("out_bleu")
            for system in adapted
            if before - system.mean("out_bleu") > max(2.0, 0.1 * before)
        },
    )


def _cheapest(systems: Sequence[ScoredSystem]) -> Cheapest | None:
    """Return the system that is clearly cheapest to train, if their costs can be compared."""
    rows = [row for system in systems for row in system.rows]
    devices = {row.device for row in rows}
    if len(devices) > 1 or any(row.backbone.startswith("endpoint:") for row in rows):
        return None
    on_gpu = devices != {"cpu"}
    costs = [
        (system.mean("gpu_seconds" if on_gpu else "cpu_seconds"), system.name) for system in systems
    ]
    if any(math.isnan(seconds) for seconds, _ in costs):
        return None
    (least, name), (second, _), *_ = sorted(costs)
    is_clear = second >= max(CLEARLY_CHEAPER * least, least + _LEAST_SAVING)
    return Cheapest(name, least, second, on_gpu) if is_clear else None


def _recommended(task: TaskResults, system: ScoredSystem) -> ScoredSystem:
    return least_as_good(task, _sizes(task, system.label))
