"""Records of what lies behind a task's scores: diagnostics, examples, the audit and notes."""

import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from statistics import fmean

import numpy as np
from pydantic import TypeAdapter, ValidationError

from damt_bench.analysis.summary import Records
from damt_bench.analysis.task_results import TaskResults
from damt_bench.metrics.built_in.terms import expected_terms
from damt_bench.results.record import FLOOR
from damt_bench.scoring.diagnostics import diagnose

BANDS = {0: "below 50%", 50: "50-69%", 70: "70-84%", 85: "85-100%"}
EXAMPLES = 3
_POINTS = TypeAdapter(list[tuple[float, float]])
_CURVES = {"learning_curve": ("update", "dev_bleu"), "cut_curve": ("fraction", "perplexity")}


def diagnostics(task: TaskResults) -> Records:
    outputs = [task.lines(row.name) for system in task.scored for row in system.rows]
    words = set(task.details.in_domain_words)
    references = task.lines("reference")
    found = iter(diagnose(task.lines("source"), [*outputs, references], references, words))
    for name, count in [*((it.name, len(it.rows)) for it in task.scored), ("(reference)", 1)]:
        seeds = [next(found) for _ in range(count)]
        yield {"system": name, **{key: fmean(seed[key] for seed in seeds) for key in seeds[0]}}


def examples(task: TaskResults) -> Records:
    """The sentences whose chrF2 moved most against the baseline, in each system's first seed."""
    sources, references = task.lines("source"), task.lines("reference")
    scores = {
        name: task.metrics["chrf2"].of_totals(seeds[0]["chrf2"])
        for name, seeds in task.statistics().items()
    }
    for system in task.scored:
        if (baseline := task.baselines.get(system.name)) is None:
            continue
        before, after = task.lines(baseline.first.name), task.lines(system.first.name)
        gains = scores[system.name] - scores[baseline.name]
        for change, sign in (("improved", 1), ("harmed", -1)):
            for line in np.argsort(-sign * gains, kind="stable")[:EXAMPLES]:
                if sign * gains[line] > 0:
                    yield {
                        "system": system.name,
                        "baseline": baseline.name,
                        "change": change,
                        "line": line + 1,
                        "gain_chrf2": gains[line],
                        "source": sources[line],
                        "reference": references[line],
                        "before": before[line],
                        "after": after[line],
                    }


def bands(task: TaskResults) -> Records:
    """BLEU by how close each test source is to its nearest in-domain training source."""
    floors = list(BANDS)
    places = np.array([bisect_right(floors, it) - 1 for it in task.details.fuzzy_matches or ()])
    for place, band in enumerate(BANDS.values()):
        if (chosen := places == place).any():
            for name, seeds in task.statistics().items():
                bleu = fmean(task.metrics["bleu"].score(seed["bleu"][chosen]) for seed in seeds)
                yield {"system": name, "band": band, "sentences": chosen.sum(), "bleu": bleu}


def audit(task: TaskResults) -> Records:
    found = task.entry.audit
    for check in ("leaks", "dropped"):
        for data, counts in found.get(check, {}).items():
            for reason, count in counts.items():
                yield {"check": check, "data": data, "reason": reason, "count": count}
    for check, data in (("mono_overlap", "in-mono"), ("dev_test_overlap", "in-dev")):
        if found.get(check) is not None:
            yield {"check": check, "data": data, "reason": "overlap", "count": found[check]}
    for backbone, count in Counter(
        it.first.backbone for it in task.systems if it.pretrained
    ).items():
        reason = "its training data is unknown and unaudited"
        yield {"check": "pretrained", "data": backbone, "reason": reason, "count": count}


def notes(task: TaskResults) -> Records:
    """Fitted weights, rates and caveats, as the methods recorded them."""
    for system in task.systems:
        for row in system.rows:
            for name, value in task.folder.notes(row).items():
                if name not in _CURVES or _as_points(value) is None:
                    yield {
                        "system": system.name,
                        "seed": row.seed,
                        "name": name,
                        "value": in_words(value),
                    }


def missed_terms(task: TaskResults) -> Records:
    """In each system's first seed, the most often missed first."""
    expected = expected_terms(task.scoring.test())
    for system in task.full_size if expected else ():
        if system.status == "failed" or system.first.method == FLOOR:
            continue
        outputs = task.lines(system.first.name)
        wanted, missed = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for it in expected:
            entry = it.term, " / ".join(it.translations)
            wanted[entry] += it.times
            missed[entry] += it.times - it.given_in(outputs)
        for (term, translation), count in (+missed).most_common():
            yield {
                "system": system.name,
                "term": term,
                "translation": translation,
                "missed": count,
                "expected": wanted[term, translation],
            }


def learning_curves(task: TaskResults) -> Records:
    return _points(task, "learning_curve")


def cut_curves(task: TaskResults) -> Records:
    return _points(task, "cut_curve")


def in_words(value: object) -> str:
    """Any JSON value, short enough for a table."""
    if isinstance(value, Mapping):
        nested = {key: isinstance(part, Mapping | list) for key, part in value.items()}
        return ", ".join(
            f"{key} ({in_words(part)})" if nested[key] else f"{key} {in_words(part)}"
            for key, part in value.items()
        )
    if isinstance(value, list):
        return ", ".join(map(in_words, value))
    if isinstance(value, float):
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return value if isinstance(value, str) else json.dumps(value)


def _as_points(value: object) -> list[tuple[float, float]] | None:
    """None where a plugin's note is no curve. It is then shown like any other note."""
    try:
        return _POINTS.validate_python(value)
    except ValidationError:
        return None


def _points(task: TaskResults, note: str) -> Records:
    for system in task.full_size:
        for row in system.rows:
            for point in _as_points(task.folder.notes(row).get(note)) or ():
                values = dict(zip(_CURVES[note], point, strict=True))
                yield {"system": system.name, "seed": row.seed, **values}
