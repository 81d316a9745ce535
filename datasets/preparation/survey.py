"""What a domain holds, found by preparing it exactly as a run would."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

from damt_bench.datasets.preparation.domain import (
    GLOSSARY,
    HELD_OUT,
    MONOLINGUAL,
    Domain,
    RawDomain,
)
from damt_bench.datasets.preparation.leaks import REPEATS_TEST, Audit
from damt_bench.datasets.preparation.prepared_store import PreparedStore
from damt_bench.datasets.preparation.screening import screened
from damt_bench.datasets.preparation.splitting import Part
from damt_bench.datasets.readers.inputs import Input, by_target
from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.task_data import InPairs, Resource
from damt_bench.datasets.text.languages import Pair


@dataclass(frozen=True)
class Survey:
    sizes: dict[str, int]
    """The lines left in `train`, `test`, `mono.en` and so on, after cleaning and the audit."""
    dropped: dict[str, int]
    leaks: dict[str, dict[str, int]]
    split: str
    as_in_domain: set[Resource]
    """The resources that it offers to methods when it is the in domain."""


def domain_of(inputs: Sequence[Input], pair: Pair, store: PreparedStore) -> Domain:
    """Prepare loose files. The store must be a new one, since nothing identifies their content."""
    skipped: Counter[str] = Counter()
    swap = pair != pair.alphabetical()

    def rows(group: Sequence[Input]) -> Iterator[Row]:
        for row in screened(group, pair, force=True):
            yield row.reversed() if swap and not group[0].language else row
        for each in group:
            skipped.update(each.findings.skipped)

    def lines(group: Sequence[Input]) -> Iterator[str]:
        return (row.source for row in rows(group))

    groups = by_target(inputs).values()
    raw = RawDomain(
        None,
        {g[0].split: partial(rows, g) for g in groups if not g[0].language},
        {(g[0].split, g[0].language): partial(lines, g) for g in groups if g[0].language},
        dropped=skipped,
    )
    return Domain("the given files", pair.alphabetical(), raw, store)


def survey(domain: Domain, pair: Pair, in_pairs: InPairs = "all") -> Survey:
    held_out = {split: domain.held_out(split) for split in reversed(HELD_OUT)}
    audit = Audit.of([domain])
    dropped, split_and_use = dict(domain.record["dropped"]), domain.describe_use(in_pairs)
    dev = Audit.of([domain], ["test"]).clean_dev(domain)
    if repeats := len(held_out["dev"]) - len(dev):
        dropped[REPEATS_TEST] = repeats
        if not len(dev):
            split_and_use += "; every dev line repeats a test line, which leaves no dev set"
    held_out["dev"] = dev
    (training,) = audit.clean("train", [domain.training()])
    sizes = {"train": len(training)} | {split: len(lines) for split, lines in held_out.items()}
    for split, language in product(held_out, pair.languages):
        if further := domain.further_references(split, language):
            sizes[f"further {language} references for {split}"] = sum(map(len, further))
    for kind in MONOLINGUAL:
        for language in pair.languages:
            for lines in audit.clean(f"{kind}.{language}", domain.monolingual(kind, language)):
                sizes[f"{kind}.{language}"] = len(lines)
    for entries in audit.clean(GLOSSARY, domain.glossary()):
        sizes[GLOSSARY] = len(entries)
    source, target = (sizes.get(f"mono.{language}", 0) for language in pair.languages)
    if domain.uses_halves:
        source += len(training.where(domain.training([Part.A]).chosen))
        target += len(training.where(domain.training([Part.B]).chosen))
    offered = {
        Resource.IN_MONO_SOURCE: source,
        Resource.IN_MONO_TARGET: target,
        Resource.IN_PARALLEL: len(training),
        Resource.IN_PARALLEL_ALL: len(training),
        Resource.IN_DEV: sizes["dev"],
        Resource.GLOSSARY: sizes.get(GLOSSARY, 0),
    }
    return Survey(
        sizes,
        dropped,
        {name: counts for name, counts in audit.counts.items() if any(counts.values())},
        split_and_use,
        {resource for resource, size in offered.items() if size},
    )
