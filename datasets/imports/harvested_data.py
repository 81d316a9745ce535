"""Write what alignment or a crawl gave into a suite folder."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.base.files import file_digest
from damt_bench.datasets.harvesting.crawling.archive import PageArchive
from damt_bench.datasets.harvesting.crawling.holding_out import CrawledDomain
from damt_bench.datasets.harvesting.harvest import Harvest, total_dropped
from damt_bench.datasets.imports.user_data import (
    IfPresent,
    Written,
    domain_path,
    guarded_folder,
    import_domain,
)
from damt_bench.datasets.preparation import cleaning
from damt_bench.datasets.readers.inputs import FILES_THAT_MAKE_GROUPS, Input
from damt_bench.datasets.readers.rows import Findings, Row
from damt_bench.datasets.suites import layout
from damt_bench.datasets.suites.changes import changing, finish_change
from damt_bench.datasets.suites.layout import DomainFolder
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import normalise

PAGES_FILE = "pages.tsv"
_ARCHIVES = ".crawls"


@dataclass(frozen=True)
class DocumentImport:
    """The place in a suite folder where aligned documents go."""

    paths: list[Path]
    pair: Pair
    suite: Path
    domain: str
    split: str
    if_present: IfPresent
    by_document: bool | None
    """Whether each document is a group. None leaves it to their number."""

    def check(self) -> None:
        """Refuse now what would be refused after the alignment."""
        finish_change(self.suite)
        inputs = [self._input(language, []) for language in (None, *self._monolingual())]
        guarded_folder(inputs, self.pair, self.suite, self.domain, self.if_present)

    def write(self, harvests: Sequence[Harvest], force: bool = False) -> tuple[Path, list[Written]]:
        """Write the pairs, and the unpaired sentences as monolingual text."""
        paired = [harvest for harvest in harvests if harvest.pairs]
        are_many = len(paired) >= FILES_THAT_MAKE_GROUPS
        is_grouped = are_many if self.by_document is None else self.by_document
        pairs = []
        for harvest in paired:
            group = str(Path(*Path(harvest.name).absolute().parts[-2:])) if is_grouped else ""
            pairs += [Row(source, target, group) for source, target, _ in harvest.pairs]
        inputs, dropped = [self._input(None, pairs)], total_dropped(harvests)
        for side, language in enumerate(self.pair.languages):
            lines = [line for harvest in harvests for line in harvest.unpaired[side]]
            usable = any(not cleaning.line_fault(normalise(line, language)) for line in lines)
            if usable and language in self._monolingual():
                inputs.append(self._input(language, [Row(line, "") for line in lines]))
            else:
                dropped["sentences without a partner"] += len(lines)
        inputs[0].findings = Findings(+dropped)
        return import_domain(inputs, self.pair, self.suite, self.domain, self.if_present, force)

    def _monolingual(self) -> tuple[str, ...]:
        """Return the languages whose leftovers are kept. Those of dev and test never are."""
        return self.pair.languages if self.split == "train" else ()

    def _input(self, language: str | None, rows: Iterable[Row]) -> Input:
        split = "mono" if language else self.split
        return Input(
            self.paths,
            "documents",
            split,
            language,
            lambda _: iter(rows),
            is_leftovers=bool(language),
        )


class CrawlImport:
    """The domain that a crawl writes. It writes over others' files only with --replace."""

    def __init__(self, pair: Pair, suite: Path, domain: str, replace: bool) -> None:
        finish_change(suite)
        self.suite, self.replace = suite, replace
        self.folder = DomainFolder(domain_path(suite, pair, domain), pair)
        self.archive_path = suite / _ARCHIVES / str(pair.alphabetical()) / f"{domain}.sqlite"

    def check(self, archive: PageArchive) -> None:
        self.folder.dropped()
        for path in [] if self.replace else self._present():
            if not archive.has_written(file_digest(path)):
                raise InputError(
                    f"{path} already exists, and is not as this crawl wrote it. Write over it "
                    "with --replace, or choose another --domain."
                )

    def write(
        self,
        domain: CrawledDomain,
        harvests: Sequence[Harvest],
        dropped: Counter[str],
        archive: PageArchive,
    ) -> None:
        files = dict(self._files(domain)) | {PAGES_FILE: _page_lines(harvests)}
        files[layout.LEFTOVERS_FILE] = layout.LEFTOVERS_NOTE.splitlines()
        with changing(self.suite) as change:
            self.check(archive)
            staged = [change.staged(self.folder.path / name) for name in files]
            for path, lines in zip(staged, files.values(), strict=True):
                path.write_bytes("".join(f"{line}\n" for line in lines).encode())
            archive.note_written(map(file_digest, staged))
            for path in self._present():
                if path.name not in files:
                    change.remove(path)
            counts = {
                target: others
                for target, others in self.folder.dropped().items()
                if target not in self._targets()
            } | {"train": dict(dropped)}
            change.staged(self.folder.path / layout.DROPPED_FILE).write_text(
                json.dumps(counts, indent=1) + "\n"
            )
            if not (version := self.suite / layout.VERSION_FILE).exists():
                change.staged(version).write_text(f"format_version = {layout.FORMAT_VERSION}\n")

    def _targets(self) -> dict[str, list[str]]:
        """Return the files of each split and monolingual text, in the order of a row's cells."""
        languages = self.folder.pair.languages
        return {
            split: [f"{split}.{ending}" for ending in (*languages, "groups")]
            for split in layout.SPLITS
        } | {f"mono.{code}": [f"mono.{code}", f"mono-{code}.groups"] for code in languages}

    def _present(self) -> list[Path]:
        names = [PAGES_FILE, *(name for names in self._targets().values() for name in names)]
        further = chain(*self.folder.further("dev"), *self.folder.further("test"))
        return [*filter(None, map(self.folder.file, names)), *further]

    def _files(self, domain: CrawledDomain) -> Iterator[tuple[str, Iterable[str]]]:
        for target, rows in domain.rows.items():
            sources, targets, sites, _ = zip(*rows, strict=True)
            columns = [sources, targets, sites] if target in layout.SPLITS else [sources, sites]
            yield from zip(self._targets()[target], columns, strict=True)


def _page_lines(harvests: Sequence[Harvest]) -> Iterator[str]:
    yield "source\ttarget\tmatched_by\tpairs"
    for harvest in harvests:
        cells = *harvest.names, harvest.matched_by, str(len(harvest.pairs))
        yield "\t".join(cell or "" for cell in cells)
