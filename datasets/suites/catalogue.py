"""Suites of published corpora, each described by a TOML file."""

from pathlib import Path
from typing import Any

from damt_bench.datasets.preparation.domain import RawDomain
from damt_bench.datasets.suites import opus
from damt_bench.datasets.suites.archived import ArchiveSource, archived_domain
from damt_bench.datasets.suites.downloads import Download, WebFile
from damt_bench.datasets.suites.listings import read_listing
from damt_bench.datasets.suites.suite import Suite, parse_task
from damt_bench.datasets.text.languages import Pair


class CatalogueSuite(Suite):
    def __init__(self, name: str, cache: Path) -> None:
        super().__init__(name, cache)
        self.listing = read_listing(name)
        self.in_pairs = self.listing.get("in_pairs", self.in_pairs)

    def summary(self) -> str:
        return str(self.listing["summary"])

    def listed_pairs(self) -> list[Pair]:
        return [Pair.parse(pair) for pair in self.listing["pairs"]]

    def listed_domains(self, pair: Pair) -> list[str]:
        return list(self.listing["pairs"][str(pair)]["domains"])

    def listed_tasks(self, pair: Pair) -> list[tuple[str, str]]:
        return [parse_task(task) for task in self.listing["pairs"][str(pair)]["tasks"]]

    def listed_downloads(self, pair: Pair, name: str) -> list[Download]:
        return [source.archive for split in self._splits(pair, name).values() for source in split]

    def raw_domain(self, pair: Pair, name: str) -> RawDomain:
        return archived_domain(self._splits(pair, name), self.store)

    def _splits(self, pair: Pair, name: str) -> dict[str, list[ArchiveSource]]:
        splits = self.listing["pairs"][str(self._listed(pair))]["domains"][name]
        return {split: [self._source(e, pair) for e in each] for split, each in splits.items()}

    def _source(self, entry: str | dict[str, Any], pair: Pair) -> ArchiveSource:
        if isinstance(entry, str):
            return opus.source(entry, pair, self.download_folder)
        about = self.listing["archives"][entry["archive"]]
        archive = WebFile.at(
            about["address"],
            self.download_folder,
            about.get("bytes"),
            about["terms"],
            md5=about.get("md5"),
        )
        return ArchiveSource(archive, [entry[language] for language in pair.languages])
