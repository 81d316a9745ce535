"""The files of a suite folder: `FOLDER/de-en/DOMAIN/train.de`, and so on."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.base.format_versions import readable_version
from damt_bench.datasets.preparation.domain import GLOSSARY, HELD_OUT
from damt_bench.datasets.readers.formats.aligned import read_aligned
from damt_bench.datasets.readers.lines import COMPRESSIONS
from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.text.languages import Pair

FORMAT_VERSION = 1
VERSION_FILE = "suite.toml"
DROPPED_FILE = "dropped.json"
LEFTOVERS_FILE = "mono.leftovers"
LEFTOVERS_NOTE = (
    "The mono files hold sentences that found no partner. While this file is here, they add to\n"
    "the monolingual text that is cut from the training pairs. Without it, they replace it.\n"
)
SPLITS = ("train", "dev", "test")
IN_PAIRS = (*SPLITS, GLOSSARY)


def check_version(folder: Path) -> None:
    """Refuse a version that cannot be read. A folder made by hand needs no version file."""
    path = folder / VERSION_FILE
    if not path.exists():
        return
    try:
        version = tomllib.loads(path.read_text("utf-8-sig")).get("format_version")
    except ValueError as error:
        raise InputError(f"{path} is not TOML ({error}). Repair or delete it.") from None
    readable_version(path, version, FORMAT_VERSION)


def subfolders(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.is_dir() and not p.name.startswith((".", "__")))


def pair_folders(folder: Path) -> dict[Pair, Path]:
    found = {}
    for path in subfolders(folder):
        with suppress(InputError):
            found[Pair.parse(path.name)] = path
    return found


def is_suite_folder(path: Path) -> bool:
    return path.is_dir() and any(map(subfolders, pair_folders(path).values()))


def reference_name(split: str, number: int, language: str) -> str:
    return f"{split}.ref{number}.{language}"


@dataclass(frozen=True)
class DomainFolder:
    path: Path
    pair: Pair

    def file(self, name: str) -> Path | None:
        """Return the file of this name, plain or compressed. `all` is another name for `train`."""
        names = sorted({name, name.replace("train.", "all.", 1)})
        paths = [self.path / f"{each}{end}" for each in names for end in ("", *COMPRESSIONS)]
        found = [path for path in paths if path.is_file()]
        if len(found) > 1:
            raise InputError(f"{found[0]} and {found[1]} play the same part. Keep one of them.")
        return found[0] if found else None

    def aligned(self, split: str) -> tuple[Path, Path, Path | None] | None:
        """Return the files of a split's two sides and its groups, if the domain has that split."""
        source, target = (self.file(f"{split}.{language}") for language in self.pair.languages)
        if source and target:
            return source, target, self.file(f"{split}.groups")
        if lone := source or target:
            raise InputError(
                f"{lone} has no other side: add the same name with "
                f".{self.pair.target if source else self.pair.source}, or name monolingual text "
                f"mono.{self.pair.source if source else self.pair.target}."
            )
        return None

    def further(self, split: str) -> list[list[Path]]:
        """Return each side's further references of a dev or test set, such as `test.ref2.en`."""
        names = [path.name for path in self.path.glob(f"{split}.ref*") if split in HELD_OUT]
        numbers = sorted({int(n) for name in names for n in re.findall(r"ref(\d+)\.", name)})
        return [
            list(filter(None, (self.file(reference_name(split, n, language)) for n in numbers)))
            for language in self.pair.languages
        ]

    def rows(self, split: str) -> Iterator[Row]:
        if files := self.aligned(split):
            yield from read_aligned(*files, further=self.further(split))

    def dropped(self) -> dict[str, dict[str, int]]:
        """Return the counts of what `data import` left out, by split and reason."""
        path = self.path / DROPPED_FILE
        if not path.exists():
            return {}
        try:
            splits = json.loads(path.read_bytes()).items()
            return {split: {why: int(n) for why, n in counts.items()} for split, counts in splits}
        except (ValueError, AttributeError, TypeError):
            raise InputError(f"{path} is damaged. Delete it: it only holds counts.") from None
