"""Records of single sentences and words, for finding out where systems differ."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

import numpy as np

from damt_bench.analysis.summary import Records
from damt_bench.analysis.task_results import TaskResults
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.writing import words, writing_of

LENGTHS = {0: "1-5", 6: "6-10", 11: "11-20", 21: "21-40", 41: "over 40"}
MATCHES = {0: "below 50%", 50: "50-69%", 70: "70-84%", 85: "85-100%"}
MOST_WORDS = 20


def sentences(task: TaskResults) -> Records:
    """Yield a record for each test sentence, system and seed."""
    sources, references = task.lines("source"), task.lines("reference")
    lengths, matches = _lengths(task), task.details.fuzzy_matches
    split = _splitter(Pair.parse(task.name.pair).target)
    measured = {name: task.measured(name) for name in task.metrics}
    for system in task.scored:
        for place, row in enumerate(system.rows):
            scores = {
                name: task.metrics[name].of_sentences(statistics[system.name][place])
                for name, statistics in measured.items()
                if system.name in statistics
            }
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
    """Yield the scores by the number of words in the source."""
    return _by_band(task, LENGTHS, _lengths(task))


def by_fuzzy_match(task: TaskResults) -> Records:
    """Yield the scores by how close a source is to its nearest in-domain training source."""
    return _by_band(task, MATCHES, task.details.fuzzy_matches or ())


def changed_words(task: TaskResults) -> Records:
    """Yield the reference words that each system gains and loses most against its baseline."""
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


def _by_band(task: TaskResults, bands: Mapping[int, str], values: Sequence[int]) -> Records:
    """`bands` names each band by its least value, and `values` has one for each sentence."""
    places = np.array([bisect_right(list(bands), value) - 1 for value in values])
    measured = {name: task.measured(name) for name in task.metrics}
    for place, band in enumerate(bands.values()):
        if not (chosen := places == place).any():
            continue
        for system in task.scored:
            scores = {
                name: fmean(
                    [metric.score(seed[chosen]) for seed in measured[name].get(system.name, ())]
                    or [math.nan]
                )
                for name, metric in task.metrics.items()
            }
            yield {"system": system.name, "band": band, "sentences": chosen.sum(), **scores}


def _splitter(language: str) -> Callable[[str], list[str]]:
    return str.split if writing_of(language).spaced else words


def _lengths(task: TaskResults) -> list[int]:
    split = _splitter(Pair.parse(task.name.pair).source)
    return [len(split(line)) for line in task.lines("source")]
