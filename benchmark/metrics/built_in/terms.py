"""The share of expected target terms that appear: the term use rate of Dinu et al. (2019)."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from damt_bench.base.files import digest_of
from damt_bench.datasets.text.glossary import Glossary, count_in
from damt_bench.metrics.metric import EvaluationSet, Metric, Numbers
from damt_bench.metrics.metric_registry import register_metric


class ExpectedTerm(NamedTuple):
    """A term that a line's translation should hold, and how often."""

    line: int
    term: str
    translations: tuple[str, ...]
    times: int

    def given_in(self, outputs: Sequence[str]) -> int:
        return min(self.times, count_in(outputs[self.line], self.translations))


def expected_terms(test: EvaluationSet) -> list[ExpectedTerm]:
    """Return the source's terms that a reference follows or, with no source, a reference's."""
    if not test.glossary:
        return []
    glossary = Glossary(test.glossary)
    in_reverse = Glossary((translation, term) for term, translation in test.glossary)
    expected = []
    found: list[tuple[str, tuple[str, ...]]]
    for line, references in enumerate(test.choices()):
        if test.sources is None:
            found = [
                (term.translations[0], (term.term,)) for term in in_reverse.find(references[0])
            ]
        else:
            found = [(term.term, term.translations) for term in glossary.find(test.sources[line])]
        for (term, translations), times in Counter(found).items():
            if followed := max(count_in(reference, translations) for reference in references):
                expected.append(ExpectedTerm(line, term, translations, min(times, followed)))
    return expected


@register_metric
class Terms(Metric):
    name, title, bounds = "terms", "terms", (0, 100)
    automatic = light = True

    def lack(self, test: EvaluationSet) -> str | None:
        if not test.glossary:
            return "a glossary, from `data import --split glossary` or `compare --glossary`"
        return None if expected_terms(test) else "a glossary entry that a reference follows"

    def statistics(self, systems: Sequence[Sequence[str]], test: EvaluationSet) -> Numbers:
        counts = np.zeros((len(systems), len(test), 2))
        for term in expected_terms(test):
            counts[:, term.line] += [(100 * term.given_in(lines), term.times) for lines in systems]
        return counts

    def signature(self, test: EvaluationSet) -> str:
        glossary, source = digest_of(test.glossary)[:8], "no" if test.sources is None else "yes"
        return f"nrefs:{len(test.references)}|glossary:{glossary}|source:{source}|version:2"
