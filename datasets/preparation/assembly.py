"""Puts prepared domains together as the resources of a task."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.preparation.domain import HELD_OUT, Domain, Lines
from damt_bench.datasets.preparation.leaks import (
    REPEATS_TEST,
    Audit,
    pairs_across,
    sources_in_training,
)
from damt_bench.datasets.preparation.prepared_store import PreparedStore, Record
from damt_bench.datasets.preparation.splitting import Part
from damt_bench.datasets.task_data import HeldOut, InPairs, Resource, TaskData
from damt_bench.datasets.text.languages import Pair

MIN_RESAMPLED_GROUPS = 10


@dataclass(frozen=True)
class Roles:
    """The domains of a task, by the part that each plays."""

    out: Sequence[Domain]
    inside: Sequence[Domain]
    extra: Sequence[Domain] = ()
    pool: Sequence[Domain] = ()
    tested: Sequence[Domain] = ()
    """Further domains, whose test sets every system is scored on."""

    def all(self) -> list[Sequence[Domain]]:
        return [self.out, self.inside, self.extra, self.pool, self.tested]


def assemble(
    pair: Pair, out_name: str, in_name: str, roles: Roles, in_pairs: InPairs, store: PreparedStore
) -> TaskData:
    """Return a task's data. No training text holds a held-out sentence of any of its domains."""
    domains = [[[domain.name, domain.key] for domain in role] for role in roles.all()]
    key = [str(pair), domains, in_pairs]
    record = store.once(
        "task", key, lambda: _Assembly(pair, roles, in_pairs, store).record(), _files
    )
    for name in record["emptied_dev"]:
        print(f"Warning: {_no_dev(name)} Give it a dev set of other sentences.", file=sys.stderr)

    def parallel(entry: Record) -> Parallel:
        parts = tuple((name, count) for name, count in entry["parts"])
        return Parallel(store.text(entry["source"]), store.text(entry["target"]), parts)

    def held_out(entry: Record) -> HeldOut:
        further = tuple(map(store.text, entry["further"]))
        return HeldOut(parallel(entry), tuple(entry["groups"]) or None, further)

    fields: dict[str, Any] = {name: store.text(entry) for name, entry in record["texts"].items()}
    fields |= {name: parallel(entry) for name, entry in record["pairs"].items()}
    fields |= {name: held_out(entry) for name, entry in record["held_out"].items()}
    members = tuple(domain.name for domain in roles.inside)
    return TaskData(
        pair,
        out_name,
        in_name if len(members) > 1 else members[0],
        split=record["split"],
        audit=record["audit"],
        members=members if len(members) > 1 else (),
        test_sets={name: held_out(entry) for name, entry in record["test_sets"].items()},
        text_is_cut_from_pairs=any(domain.uses_halves for domain in roles.inside),
        **fields,
    )


def _files(record: Record) -> list[str]:
    held_out = [*record["held_out"].values(), *record["test_sets"].values()]
    pairs = [*record["pairs"].values(), *held_out]
    sides = [entry[side] for entry in pairs for side in ("source", "target")]
    further = [text for entry in held_out for text in entry["further"]]
    return list(map(PreparedStore.file_name, [*record["texts"].values(), *sides, *further]))


def _no_dev(domain: str) -> str:
    return f"Every dev line of {domain} repeats a test line, so it is left with no dev set."


@dataclass
class _Assembly:
    pair: Pair
    roles: Roles
    in_pairs: InPairs
    store: PreparedStore
    written: dict[object, Record] = field(default_factory=dict)

    def record(self) -> Record:
        out, inside = self.roles.out, self.roles.inside
        held_out = {
            f"{role}_{split}": (domains, [domain.held_out(split) for domain in domains])
            for role, domains in (("in", inside), ("out", out))
            for split in HELD_OUT
        }
        tested = [*inside, *self.roles.tested]
        for domain in tested:
            if not len(domain.held_out("test")):
                role = "in" if domain in inside else "test"
                raise InputError(
                    f"The {role} domain {domain.name!r} has no test set, and too few usable pairs "
                    f"({len(domain.training())}) to cut one. Give it test files, or more pairs."
                )
        audit = Audit.of([*tested, *out])
        dropped = {d.name: dict(d.record["dropped"]) for d in chain(*self.roles.all())}
        tests, emptied = Audit.of([*tested, *out], ["test"]), []
        for domains, pieces in (held_out["in_dev"], held_out["out_dev"]):
            for index, (domain, dev) in enumerate(zip(domains, pieces, strict=True)):
                pieces[index] = tests.clean_dev(domain)
                if repeats := len(dev) - len(pieces[index]):
                    dropped[domain.name][REPEATS_TEST] = repeats
                    emptied += [] if len(pieces[index]) else [domain.name]
        uses = [f"In {domain.name}, {domain.describe_use(self.in_pairs)}." for domain in inside]

        def pairs(resource: Resource, domains: Sequence[Domain], *halves: Part) -> Record:
            pieces = [domain.training(halves or (Part.A, Part.B)) for domain in domains]
            return self._parallel(domains, audit.clean(resource, pieces))

        own_halves = (Part.A,) if self.in_pairs == "half" else ()
        parallel = {
            "out_parallel": pairs(Resource.OUT_PARALLEL, out),
            "in_parallel": pairs(Resource.IN_PARALLEL, inside, *own_halves),
            "in_parallel_all": pairs(Resource.IN_PARALLEL_ALL, inside),
            "selection_pool": pairs(Resource.SELECTION_POOL, self.roles.pool),
        }
        if with_terms := [domain for domain in inside if domain.glossary()]:
            entries = [piece for domain in with_terms for piece in domain.glossary()]
            entries = audit.clean(Resource.GLOSSARY, entries)
            parallel["glossary"] = self._parallel(with_terms, entries) | {"parts": []}
        texts, in_mono = {}, {}
        for role, language in zip(("source", "target"), self.pair.languages, strict=True):
            in_mono[language] = [
                piece
                for domain in inside
                for piece in self._unpaired(domain, language, audit, f"in-mono-{role}")
            ]
            out_mono = [p for d in out for p in self._all_text(d, language, audit, "out-mono")]
            extra = [p for d in self.roles.extra for p in self._extra(d, language, audit)]
            for name, pieces in (("in", in_mono[language]), ("out", out_mono), ("extra", extra)):
                texts[f"{name}_mono_{role}"] = self._write(pieces, language)

        sides = [in_mono[language] for language in self.pair.alphabetical().languages]
        source = self._side(self.pair.source)
        in_memory = {
            domain.name: sources_in_training(domain.held_out("test"), domain.training(), source)
            for domain in inside
        }
        return {
            "texts": texts,
            "pairs": parallel,
            "held_out": {
                name: self._held_out(domains, pieces, name.partition("_")[2])
                for name, (domains, pieces) in held_out.items()
            },
            "test_sets": {
                domain.name: self._held_out([domain], [domain.held_out("test")], "test")
                for domain in tested
            },
            "split": " ".join([*uses, *map(_no_dev, emptied)]),
            "emptied_dev": emptied,
            "audit": {
                "dropped": dropped,
                "leaks": {
                    str(resource): audit.counts[resource]
                    for resource in Resource
                    if resource in audit.counts
                    and (resource is not Resource.SELECTION_POOL or self.roles.pool)
                },
                "test_in_memory": sum(in_memory.values()),
                "test_in_memory_by_domain": in_memory,
                "mono_overlap": sum(pairs_across(domain.training(), *sides) for domain in inside),
            },
        }

    def _side(self, language: str) -> int:
        return self.pair.alphabetical().languages.index(language)

    def _side_of(self, pairs: Lines, language: str, audit: Audit, resource: str) -> list[Lines]:
        # The pair is audited whole: the translation of a test sentence is a leak too.
        return [piece.side(self._side(language)) for piece in audit.clean(resource, [pairs])]

    def _unpaired(self, domain: Domain, language: str, audit: Audit, resource: str) -> list[Lines]:
        """Return one side of one half of a domain's pairs, its monolingual files, or both."""
        own = audit.clean(resource, domain.monolingual("mono", language))
        if not domain.uses_halves:
            return own
        half = Part.A if language == self.pair.source else Part.B
        return self._side_of(domain.training([half]), language, audit, resource) + own

    def _all_text(self, domain: Domain, language: str, audit: Audit, resource: str) -> list[Lines]:
        own = audit.clean(resource, domain.monolingual("mono", language))
        return self._side_of(domain.training(), language, audit, resource) + own

    def _extra(self, domain: Domain, language: str, audit: Audit) -> list[Lines]:
        resource = Resource.EXTRA_MONO
        further = audit.clean(resource, domain.monolingual("extra", language))
        if domain.name in (inside.name for inside in self.roles.inside):
            return further
        if domain.name in (out.name for out in self.roles.out):
            return self._all_text(domain, language, audit, resource) + further
        return self._unpaired(domain, language, audit, resource) + further

    def _held_out(self, domains: Sequence[Domain], pieces: Sequence[Lines], split: str) -> Record:
        language, further = self.pair.target, []
        for references in zip_longest(*(d.further_references(split, language) for d in domains)):
            lines = chain.from_iterable(
                replace(reference, chosen=piece.chosen).read(0)
                if reference is not None
                else [""] * len(piece)
                for reference, piece in zip(references, pieces, strict=True)
            )
            further.append(PreparedStore.entry(Text.write(lines, language, self.store.folder)))
        groups = _group_numbers(pieces)
        return self._parallel(domains, pieces) | {"groups": groups, "further": further}

    def _parallel(self, domains: Sequence[Domain], pieces: Sequence[Lines]) -> Record:
        source, target = (
            self._write([piece.side(self._side(language)) for piece in pieces], language)
            for language in self.pair.languages
        )
        parts = [(domain.name, len(piece)) for domain, piece in zip(domains, pieces, strict=True)]
        return {"source": source, "target": target, "parts": parts}

    def _write(self, pieces: Sequence[Lines], language: str) -> Record:
        # Resources often coincide, and a large one is worth writing only once.
        key = (language, *((piece.texts, np.packbits(piece.chosen).tobytes()) for piece in pieces))
        if key not in self.written:
            lines = chain.from_iterable(piece.read(0) for piece in pieces)
            self.written[key] = PreparedStore.entry(Text.write(lines, language, self.store.folder))
        return self.written[key]


def _group_numbers(pieces: Sequence[Lines]) -> list[int]:
    """Return a number for each line's group, or none if the groups are too few to resample."""
    groups = [
        (index, group)
        for index, piece in enumerate(pieces)
        for group in piece.groups[piece.chosen].tolist()
    ]
    if len({group for group in groups if group[1]}) < MIN_RESAMPLED_GROUPS:
        return []
    numbers: dict[object, int] = {}
    return [
        numbers.setdefault(group if group[1] else line, len(numbers))
        for line, group in enumerate(groups)
    ]
