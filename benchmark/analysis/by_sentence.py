"""Records of single sentences and words, for finding out where systems differ."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from statistics import fmean

import numpy as np

from damt_bench.analysis.summary import Records
from damt_bench.analysis.task_results import TaskResults
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.writing import words, writing_of

LENGTHS = {0: "1-5", 6: "6-10", 11: "11-20", 21: "21-40", 41: "over 40"}
MOST_WORDS = 20


def sentences(task: TaskResults) -> Records:
    """One for each test sentence, system and seed."""
    sources, references = task.lines("source"), task.lines("reference")
    lengths, matches = _lengths(task), task.details.fuzzy_matches
    split = _splitter(Pair.parse(task.name.pair).target)
    for system in task.scored:
        for row, measured in zip(system.rows, task.statistics()[system.name], strict=True):
            scores = {name: task.metrics[name].of_sentences(it) for name, it in measured.items()}
            for line, output in enumerate(task.lines(row.name)):
                yield {
                    "line": line + 1,
                    "system": system.name,
                    "seed": row.seed,
                    "source": sources[line],
                    "reference": references[line],
                    "output": output,
                    **{name: values[line] for name, values in scores.items()},
                    "length": lengths[line],
                    "output_length": len(split(output)),
                    "fuzzy_match": matches[line] if matches else math.nan,
                }


def by_length(task: TaskResults) -> Records:
    """By the words of the source."""
    places = np.array([bisect_right(list(LENGTHS), length) - 1 for length in _lengths(task)])
    for place, band in enumerate(LENGTHS.values()):
        if (chosen := places == place).any():
            for system in task.scored:
                scores = {
                    name: fmean(metric.score(seed[chosen]) for seed in seeds)
                    for name, metric in task.metrics.items()
                    if (seeds := task.measured(name).get(system.name))
                }
                yield {"system": system.name, "band": band, "sentences": chosen.sum(), **scores}


def changed_words(task: TaskResults) -> Records:
    """The reference words that a system gets right most often more, or less, than its baseline."""
    references = [Counter(words(line)) for line in task.lines("reference")]
    wanted = Counter(word for counts in references for word in counts.elements())
    right = {}
    for system in task.scored:
        outputs = (Counter(words(line)) for line in task.lines(system.first.name))
        matched = (found & counts for found, counts in zip(outputs, references, strict=True))
        right[system.name] = Counter(word for counts in matched for word in counts.elements())
    for name, baseline in task.baselines.items():
        after, before = right[name], right[baseline.name]
        for change, counts in (("gained", after - before), ("lost", before - after)):
            for word, _ in counts.most_common(MOST_WORDS):
                yield {
                    "system": name,
                    "baseline": baseline.name,
                    "change": change,
                    "word": word,
                    "in_reference": wanted[word],
                    "before": before[word],
                    "after": after[word],
                }


def _splitter(language: str) -> Callable[[str], list[str]]:
    return str.split if writing_of(language).spaced else words


def _lengths(task: TaskResults) -> list[int]:
    split = _splitter(Pair.parse(task.name.pair).source)
    return [len(split(line)) for line in task.lines("source")]
