"""The `starter` suite: translations published inside four pinned wheels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from damt_bench.base.errors import InputError
from damt_bench.base.files import digest_of
from damt_bench.datasets.preparation.domain import Domain, RawDomain
from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.suites import messages, opus
from damt_bench.datasets.suites.downloads import Download, Wheel
from damt_bench.datasets.suites.listings import read_listing
from damt_bench.datasets.suites.suite import Suite
from damt_bench.datasets.text.languages import Pair


class StarterSuite(Suite):
    in_pairs = "half"

    def __init__(self, name: str, cache: Path) -> None:
        super().__init__(name, cache)
        self.listing = read_listing("starter")

    def summary(self) -> str:
        return str(self.listing["summary"])

    def listed_pairs(self) -> list[Pair]:
        return [Pair.parse(pair) for pair in self.listing["tasks"]]

    def default_pairs(self) -> list[Pair]:
        return self.listed_pairs()[:1]

    def listed_domains(self, pair: Pair) -> list[str]:
        domains = self.listing["domains"]
        return [name for name in domains if pair.source in domains[name]["splits"]]

    def listed_tasks(self, pair: Pair) -> list[tuple[str, str]]:
        return [tuple(self.listing["tasks"][str(pair)])]

    def aliases(self) -> dict[str, list[str]]:
        return dict(self.listing["aliases"])

    def listed_downloads(self, pair: Pair, name: str) -> list[Download]:
        return [self._wheel(name)]

    def _wheel(self, name: str) -> Wheel:
        entry = self.listing["domains"][name]
        path = self.download_folder / entry["wheel"]
        return Wheel(path, entry["megabytes"] * 10**6, entry["terms"], entry["sha256"])

    def raw_domain(self, pair: Pair, name: str) -> RawDomain:
        entry = self.listing["domains"][name]

        def read() -> Iterator[Row]:
            with ZipFile(self._wheel(name).fetch()) as wheel:
                for row in messages.READERS[name](wheel, _other_than_english(pair)):
                    yield row if pair.source == "en" else row.reversed()

        return RawDomain(
            entry["sha256"],
            {"train": read},
            grouped_by=entry.get("grouped_by", ""),
            reject=messages.title_fault if name == "medical" else messages.message_fault,
            may_hold_out=messages.has_no_placeholder,
        )

    def domain(self, pair: Pair, name: str) -> Domain:
        domain = super().domain(pair, name)
        if opus.is_corpus(name):
            return domain
        pinned = self.listing["domains"][name]["splits"][_other_than_english(pair)]
        if (found := describe_split(domain)) != pinned:
            raise InputError(
                f"The starter suite's {pair} {name} came out as {found}, not as the pinned "
                f"{pinned}. Delete {self.store.folder} to prepare it again."
            )
        return domain


def describe_split(domain: Domain) -> dict[str, Any]:
    """Return the sizes of a domain's splits, and a hash of their text and of each pair's split."""
    return {
        "train": len(domain.training()),
        "dev": len(domain.held_out("dev")),
        "test": len(domain.held_out("test")),
        "hash": digest_of(domain.record["tables"])[:16],
    }


def _other_than_english(pair: Pair) -> str:
    return pair.target if pair.source == "en" else pair.source
