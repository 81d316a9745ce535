"""The `opus-samples` suite: the training and test files of Aycock and Bawden (2024)."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from damt_bench.datasets.preparation.domain import RawDomain
from damt_bench.datasets.readers.formats.aligned import read_aligned
from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.suites.downloads import Download, WebFile
from damt_bench.datasets.suites.listings import read_listing
from damt_bench.datasets.suites.suite import NO_DOMAIN, Suite
from damt_bench.datasets.text.languages import Pair

_SPLITS = ("train", "test")


class SamplesSuite(Suite):
    def __init__(self, name: str, cache: Path) -> None:
        super().__init__(name, cache)
        self.listing = read_listing(name)

    def summary(self) -> str:
        return str(self.listing["summary"])

    def listed_pairs(self) -> list[Pair]:
        return [Pair.parse(pair) for pair in self.listing["sha256"]]

    def listed_domains(self, pair: Pair) -> list[str]:
        return list(self._corpora(pair))

    def listed_tasks(self, pair: Pair) -> list[tuple[str, str]]:
        return [(NO_DOMAIN, name) for name in self.listed_domains(pair)]

    def listed_downloads(self, pair: Pair, name: str) -> list[Download]:
        return [file for split in _SPLITS for file in self._files(pair, name, split)]

    def raw_domain(self, pair: Pair, name: str) -> RawDomain:
        def read(split: str) -> Iterator[Row]:
            source, target = self._files(pair, name, split)
            return read_aligned(source.fetch(), target.fetch())

        hashes = [file.sha256 for split in _SPLITS for file in self._files(pair, name, split)]
        return RawDomain(hashes, {split: partial(read, split) for split in _SPLITS})

    def _corpora(self, pair: Pair) -> dict[str, str]:
        """Return OPUS's spelling of each domain's name."""
        return {corpus.lower(): corpus for corpus in self.listing["sha256"][str(pair)]}

    def _files(self, pair: Pair, name: str, split: str) -> list[WebFile]:
        corpus = self._corpora(pair)[name]
        hashes = self.listing["sha256"][str(pair)][corpus][split]
        stem = f"{self.listing['address']}/{corpus}/{corpus}.{pair}.{split}"
        terms = self.listing["terms"].format(corpus=corpus)
        return [
            WebFile.at(f"{stem}.{code}", self.download_folder, None, terms, sha256=hashes[code])
            for code in pair.languages
        ]
