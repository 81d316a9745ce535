"""The `starter` suite: translations published inside four pinned wheels."""

import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from filelock import FileLock

from damt_bench.datasets.domain import Domain, RawDomain
from damt_bench.datasets.errors import InputError
from damt_bench.datasets.languages import Pair
from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.storage import digest_of, file_digest
from damt_bench.datasets.suites import messages
from damt_bench.datasets.suites.suite import Suite


class StarterSuite(Suite):
    def __init__(self, name: str, cache: Path) -> None:
        super().__init__(name, cache)
        listing = resources.files("damt_bench.datasets.suites") / "starter.toml"
        self.listing = tomllib.loads(listing.read_text("utf-8"))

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

    def raw_domain(self, pair: Pair, name: str) -> RawDomain:
        entry = self.listing["domains"][name]

        def read() -> Iterator[Row]:
            with ZipFile(fetch_wheel(entry, self.downloads)) as wheel:
                for row in messages.READERS[name](wheel, _other_than_english(pair)):
                    yield row if pair.source == "en" else Row(row.target, row.source, row.group)

        return RawDomain(
            entry["sha256"],
            {"train": read},
            grouped_by=entry.get("grouped_by", ""),
            reject=messages.title_fault if name == "medical" else messages.message_fault,
            may_hold_out=messages.has_no_placeholder,
        )

    def domain(self, pair: Pair, name: str) -> Domain:
        domain = super().domain(pair, name)
        pinned = self.listing["domains"][name]["splits"][_other_than_english(pair)]
        if (found := describe_split(domain)) != pinned:
            raise InputError(
                f"The starter suite's {pair} {name} came out as {found}, not as the pinned "
                f"{pinned}. Delete {self.store.folder} to prepare it again."
            )
        return domain


def describe_split(domain: Domain) -> dict[str, Any]:
    """The sizes of a domain's splits, and a hash of their text and of who went where."""
    return {
        "train": len(domain.training()),
        "dev": len(domain.held_out("dev")),
        "test": len(domain.held_out("test")),
        "hash": digest_of(domain.record["tables"])[:16],
    }


def fetch_wheel(entry: dict[str, Any], downloads: Path) -> Path:
    """Download a wheel with the user's own pip, and so from their index. Nothing is installed."""
    path = downloads / str(entry["wheel"])
    downloads.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{path}.lock"):
        if path.exists() and file_digest(path) == entry["sha256"]:
            return path
        requirement = "==".join(path.name.split("-")[:2])
        print(
            f"Downloading {requirement} with pip ({entry['megabytes']} MB; {entry['terms']})",
            file=sys.stderr,
        )
        with tempfile.TemporaryDirectory(suffix=".partial", dir=downloads) as scratch:
            _pip_download(requirement, scratch, path)
            wheel = Path(scratch) / path.name
            if not wheel.exists() or file_digest(wheel) != entry["sha256"]:
                raise InputError(
                    f"pip's {requirement} is not the published {path.name} (SHA-256 "
                    f"{entry['sha256']}). Check pip's index, or put that file in {downloads}."
                )
            return wheel.replace(path)


def _pip_download(requirement: str, folder: str, path: Path) -> None:
    options = ["--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--no-input"]
    command = [sys.executable, "-m", "pip", "download", *options, "--dest", folder, requirement]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        reason = (done.stderr.strip().splitlines() or ["no message"])[-1]
        raise InputError(
            f"pip could not download {requirement} ({reason}). Check the network and pip's "
            f"index, or put {path.name} in {path.parent}. --suite fixture needs no download."
        )


def _other_than_english(pair: Pair) -> str:
    return pair.target if pair.source == "en" else pair.source
