"""A suite folder: `FOLDER/de-en/DOMAIN/train.de`, and so on."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from damt_bench.datasets.domain import MONOLINGUAL, RawDomain
from damt_bench.datasets.errors import InputError
from damt_bench.datasets.languages import Pair
from damt_bench.datasets.readers.aligned import read_aligned
from damt_bench.datasets.readers.lines import COMPRESSIONS, read_lines
from damt_bench.datasets.suites.suite import Suite


class FolderSuite(Suite):
    def __init__(self, name: str, cache: Path) -> None:
        super().__init__(name, cache)
        self.folder = Path(name).expanduser()
        self.pair_folders: dict[Pair, Path] = {}
        for folder in sorted(self.folder.iterdir()):
            with suppress(InputError):
                if folder.is_dir():
                    self.pair_folders[Pair.parse(folder.name)] = folder
        if not self.pair_folders:
            raise InputError(f"{name} is not a suite folder: it has no folder such as de-en.")

    def listed_pairs(self) -> list[Pair]:
        return list(self.pair_folders)

    def listed_domains(self, pair: Pair) -> list[str]:
        return sorted(path.name for path in self.pair_folders[pair].iterdir() if path.is_dir())

    def listed_tasks(self, pair: Pair) -> list[tuple[str, str]]:
        domains = self.listed_domains(pair)
        return [(out, inside) for out in domains for inside in domains if out != inside]

    def raw_domain(self, pair: Pair, name: str) -> RawDomain:
        folder = self.pair_folders[self._listed(pair)] / name

        def find(stem: str) -> Path | None:
            paths = (folder / f"{stem}{ending}" for ending in ("", *COMPRESSIONS))
            return next(filter(Path.is_file, paths), None)

        pairs, lines = {}, {}
        for split in ("all", "train", "dev", "test"):
            source, target = (find(f"{split}.{language}") for language in pair.languages)
            if source and target:
                read = partial(read_aligned, source, target, find(f"{split}.groups"))
                pairs["train" if split == "all" else split] = read
        for kind in MONOLINGUAL:
            for language in pair.languages:
                if path := find(f"{kind}.{language}"):
                    lines[kind, language] = partial(read_lines, path)
        identity = {p.name: self.store.content_of(p) for p in folder.iterdir() if p.is_file()}
        return RawDomain(identity, pairs, lines)
