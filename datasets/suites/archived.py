"""Domains whose text lies in downloaded archives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from damt_bench.datasets.preparation.domain import RawDomain
from damt_bench.datasets.preparation.prepared_store import PreparedStore
from damt_bench.datasets.readers.archives import member_lines
from damt_bench.datasets.readers.formats.aligned import align
from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.suites.downloads import WebFile


@dataclass(frozen=True)
class ArchiveSource:
    """Two aligned members of an archive, by the endings of their names."""

    archive: WebFile
    members: Sequence[str]


def archived_domain(
    splits: Mapping[str, Sequence[ArchiveSource]], store: PreparedStore
) -> RawDomain:
    identity = {
        split: [[store.content_of(source.archive.fetch()), source.members] for source in sources]
        for split, sources in splits.items()
    }
    return RawDomain(identity, {split: partial(_read, each) for split, each in splits.items()})


def _read(sources: Sequence[ArchiveSource]) -> Iterator[Row]:
    for source in sources:
        path = source.archive.path
        aligned = align(
            [f"{member} in {path}" for member in source.members],
            [member_lines(path, member) for member in source.members],
        )
        yield from (Row(first, second) for first, second in aligned)
