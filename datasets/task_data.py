"""The data of one task: a language pair, an out domain, and one in domain or several."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal

from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.text.languages import Pair

InPairs = Literal["all", "half"]
"""How many of the in domain's training pairs `in-parallel` holds."""

_NO_TEXT = Text("und", hashlib.sha256().hexdigest(), 0, Path(os.devnull))
NO_GLOSSARY = Parallel(_NO_TEXT, _NO_TEXT)


class Resource(StrEnum):
    """What a method may declare that it reads."""

    OUT_PARALLEL = "out-parallel"
    OUT_MONO = "out-mono"
    IN_MONO_SOURCE = "in-mono-source"
    IN_MONO_TARGET = "in-mono-target"
    IN_PARALLEL = "in-parallel"
    IN_PARALLEL_ALL = "in-parallel-all"
    IN_DEV = "in-dev"
    EXTRA_MONO = "extra-mono"
    SELECTION_POOL = "selection-pool"
    GLOSSARY = "glossary"


@dataclass(frozen=True)
class HeldOut:
    """A dev or test set. Lines with the same number in `groups` are resampled together."""

    pairs: Parallel
    groups: tuple[int, ...] | None = None
    further_references: tuple[Text, ...] = ()
    """A blank line in one of them is no reference."""

    @property
    def references(self) -> list[Text]:
        return [self.pairs.target, *self.further_references]


@dataclass(frozen=True)
class TaskData:
    """Holds every resource of a task. One that the suite lacks is there with no lines."""

    pair: Pair
    out_domain: str
    in_domain: str
    out_parallel: Parallel
    out_mono_source: Text
    out_mono_target: Text
    in_mono_source: Text
    in_mono_target: Text
    in_parallel: Parallel
    in_parallel_all: Parallel
    extra_mono_source: Text
    extra_mono_target: Text
    selection_pool: Parallel
    in_dev: HeldOut
    in_test: HeldOut
    out_dev: HeldOut
    out_test: HeldOut
    split: str
    """Says how the held-out sets were cut, and how the training pairs are used."""
    audit: Mapping[str, Any] = field(default_factory=dict)
    """JSON: `dropped` {domain: {reason: pairs}}; `leaks` {resource: {reason: lines}};
    `test_in_memory`, the test lines whose source was among the training pairs before the audit,
    with `test_in_memory_by_domain`; and `mono_overlap`, the pairs with one side in each
    monolingual half."""
    glossary: Parallel = NO_GLOSSARY
    """The in domain's terms. A term with several translations has a pair for each."""
    members: tuple[str, ...] = ()
    """The names of the in domains, if `in_domain` stands for several."""
    tested_on: str = ""
    """The domain of `in_test`, if that is not `in_domain`."""
    test_sets: Mapping[str, HeldOut] = field(default_factory=dict)
    """Each in domain's own test set, and those of any further domains to score on."""
    text_is_cut_from_pairs: bool = False
    """Whether an in domain came with no monolingual text, so that halves of its pairs stand in."""
    pretraining_text: tuple[Text, Text] | None = None
    """On a curve that shrinks the out domain, all its source and target text.

    The vocabulary and pre-training read this, and so stay the same at every size.
    """

    @property
    def in_domains(self) -> tuple[str, ...]:
        return self.members or (self.in_domain,)

    @property
    def test_domain(self) -> str:
        return self.tested_on or self.in_domain

    @property
    def is_other_domain(self) -> bool:
        """Whether `in_test` belongs to a domain that the task does not adapt to."""
        return self.test_domain not in (self.in_domain, *self.members)

    @property
    def test_domains(self) -> list[str]:
        return list(self.test_sets) or [self.in_domain]

    def scored_on(self, domain: str) -> "TaskData":
        """Return the task with this domain's test set. A further domain has no other set."""
        if domain == self.test_domain:
            return self
        in_memory = self.audit.get("test_in_memory_by_domain", {}).get(domain, 0)
        audit = {**self.audit, "test_in_memory": in_memory}
        task = replace(self, tested_on=domain, in_test=self.test_sets[domain], audit=audit)
        if not task.is_other_domain:
            return task
        source, target = (replace(_NO_TEXT, language=code) for code in self.pair.languages)
        empty = HeldOut(Parallel(source, target))
        return replace(task, in_dev=empty, out_test=empty, glossary=NO_GLOSSARY)
