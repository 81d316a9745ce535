"""Records of what lies behind a task's scores: diagnostics, examples, the audit and notes."""

import json
from collections import Counter
from collections.abc import Mapping
from statistics import fmean

import numpy as np
from pydantic import TypeAdapter, ValidationError

from damt_bench.analysis.summary import Records
from damt_bench.analysis.task_results import TaskResults
from damt_bench.metrics.built_in.terms import expected_terms
from damt_bench.results.local_paths import in_message
from damt_bench.scoring.diagnostics import diagnose

EXAMPLES = 3
_OVERLAPS = {"mono_overlap": "in-mono", "dev_test_overlap": "in-dev", "test_in_memory": "in-test"}
_POINTS = TypeAdapter(list[tuple[float, float]])
_CURVES = {"learning_curve": ("update", "dev_bleu"), "cut_curve": ("fraction", "perplexity")}


def diagnostics(task: TaskResults) -> Records:
    outputs = [task.lines(row.name) for system in task.scored for row in system.rows]
    words = set(task.details.in_domain_words)
    references = task.lines("reference")
    found = iter(diagnose(task.lines("source"), [*outputs, references], references, words))
    counts = [(system.name, len(system.rows)) for system in task.scored]
    for name, count in [*counts, ("(reference)", 1)]:
        seeds = [next(found) for _ in range(count)]
        yield {"system": name, **{key: fmean(seed[key] for seed in seeds) for key in seeds[0]}}


def examples(task: TaskResults) -> Records:
    """Yield the sentences whose chrF2 moved most from the baseline's, in each first seed."""
    sources, references = task.lines("source"), task.lines("reference")
    scores = {
        name: task.metrics["chrf2"].of_sentences(seeds[0])
        for name, seeds in task.measured("chrf2").items()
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


def flags(task: TaskResults) -> Records:
    """Yield how many test lines of each system and seed have each flag."""
    for system in task.scored:
        for row in system.rows:
            for flag, lines in task.folder.flags(row).items():
                yield {"system": system.name, "seed": row.seed, "flag": flag, "lines": len(lines)}


def audit(task: TaskResults) -> Records:
    found = task.entry.audit
    for check in ("leaks", "dropped"):
        for data, counts in found.get(check, {}).items():
            for reason, count in counts.items():
                yield {"check": check, "data": data, "reason": reason, "count": count}
    for check, data in _OVERLAPS.items():
        if found.get(check) is not None:
            yield {"check": check, "data": data, "reason": "overlap", "count": found[check]}
    backbones = Counter(system.first.backbone for system in task.systems if system.pretrained)
    for backbone, count in backbones.items():
        reason = "its training data is unknown and unaudited"
        yield {"check": "pretrained", "data": backbone, "reason": reason, "count": count}


def notes(task: TaskResults) -> Records:
    """Yield the fitted weights, rates and caveats that the methods recorded."""
    for system in task.systems:
        for row in system.rows:
            for name, value in task.folder.notes(row).items():
                if name.startswith(tuple(_CURVES)) and _as_points(value) is not None:
                    continue
                parts = value if name == "caveat" and isinstance(value, list) else [value]
                for text in map(in_words, parts):
                    shown = in_message(text) if name == "caveat" else text
                    yield {"system": system.name, "seed": row.seed, "name": name, "value": shown}


def missed_terms(task: TaskResults) -> Records:
    """Yield the terms that each system's first seed misses, the most often missed first."""
    expected = expected_terms(task.scoring.test())
    for system in task.full_size if expected else ():
        if system.status == "failed" or system.is_floor:
            continue
        outputs = task.lines(system.first.name)
        wanted, missed = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for use in expected:
            entry = use.term, " / ".join(use.translations)
            wanted[entry] += use.times
            missed[entry] += use.times - use.given_in(outputs)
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
    """Return any JSON value as text that is short enough for a table."""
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
    """Return a curve's points, or None for a plugin's note that only has a curve's name."""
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
