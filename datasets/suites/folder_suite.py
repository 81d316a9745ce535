"""A suite in a folder of the user's."""

import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.preparation.domain import MONOLINGUAL, Domain, RawDomain
from damt_bench.datasets.preparation.plausibility import Sample
from damt_bench.datasets.readers.lines import EncodingError, read_lines
from damt_bench.datasets.readers.rows import Doubt, Row
from damt_bench.datasets.suites import layout
from damt_bench.datasets.suites.changes import finish_change
from damt_bench.datasets.suites.layout import IN_PAIRS, SPLITS, DomainFolder
from damt_bench.datasets.suites.suite import NO_DOMAIN, Suite
from damt_bench.datasets.text.languages import Pair


class FolderSuite(Suite):
    def __init__(self, name: str, cache: Path) -> None:
        super().__init__(name, cache)
        folder = Path(name).expanduser().absolute()
        finish_change(folder)
        layout.check_version(folder)
        self.folders: dict[Pair, dict[str, Path]] = {}
        for pair, path in layout.pair_folders(folder).items():
            listed = pair.reversed() if pair.reversed() in self.folders else pair
            for domain in layout.subfolders(path):
                twin = self.folders.setdefault(listed, {}).setdefault(domain.name, domain)
                if twin != domain:
                    raise InputError(
                        f"{twin} and {domain} are one domain, since both directions read the "
                        "same files. Keep one of them."
                    )
        if not self.folders:
            raise InputError(
                f"{name} is not a suite folder: it holds nothing like de-en/DOMAIN/train.de. "
                "`damt-bench data import` writes one."
            )

    def summary(self) -> str:
        return "A suite folder"

    def listed_pairs(self) -> list[Pair]:
        return list(self.folders)

    def listed_domains(self, pair: Pair) -> list[str]:
        return list(self.folders[pair])

    def listed_tasks(self, pair: Pair) -> list[tuple[str, str]]:
        """Return a task from the largest domain to each other one that can have a test set."""
        folders = {name: DomainFolder(path, pair) for name, path in self.folders[pair].items()}

        def size(name: str) -> int:
            files = folders[name].aligned("train")
            return files[0].stat().st_size if files else 0

        out = max(folders, key=size)
        testable = [name for name in folders if size(name) or folders[name].aligned("test")]
        if not testable:
            raise InputError(
                f"No {pair} domain of {self.name} has pairs to test on. Add some with "
                "`damt-bench data import`."
            )
        if len(testable) == 1:
            return [(NO_DOMAIN, testable[0])]
        return [(out, name) for name in testable if name != out]

    def domain(self, pair: Pair, name: str) -> Domain:
        try:
            return super().domain(pair, name)
        except EncodingError as error:
            raise InputError(f"{error} That is an option of `damt-bench data import`.") from None

    def doubts(self, pair: Pair, name: str) -> Iterator[tuple[Path, Doubt]]:
        """Yield the doubts that `data import` would have about each of a domain's files."""
        folder = DomainFolder(self.folders[self._listed(pair)][name], pair)
        for split in SPLITS:
            if files := folder.aligned(split):
                found = Sample.of(folder.rows(split), pair.languages).doubts()
                yield from ((files[0].with_name(split), doubt) for doubt in found)
        for kind, language in product(MONOLINGUAL, pair.languages):
            if path := folder.file(f"{kind}.{language}"):
                rows = (Row(line, "") for line in read_lines(path))
                yield from ((path, doubt) for doubt in Sample.of(rows, [language]).doubts())

    def raw_domain(self, pair: Pair, name: str) -> RawDomain:
        folder = DomainFolder(self.folders[self._listed(pair)][name], pair)
        aligned = {split: files for split in IN_PAIRS if (files := folder.aligned(split))}
        monolingual = {
            (kind, language): path
            for kind in MONOLINGUAL
            for language in pair.languages
            if (path := folder.file(f"{kind}.{language}"))
        }
        used = [path for files in aligned.values() for path in files if path]
        used += monolingual.values()
        used += [path for split in aligned for side in folder.further(split) for path in side]
        expected = (
            f"train, all, dev, test, glossary, mono or extra, then .{' or .'.join(pair.languages)}"
        )
        if not used:
            raise InputError(f"{folder.path} has no file named {expected}.")
        example = layout.reference_name("test", 2, pair.target)
        for path in sorted(set(folder.path.glob("[!.]*")) - set(used)):
            if set(path.name.lower().split(".")) & {code.lower() for code in pair.languages}:
                names = f"{expected}, and for further references the likes of {example}"
                print(f"Not read: {path}. The names read are {names}.", file=sys.stderr)
        dropped = sum(map(Counter, folder.dropped().values()), Counter[str]())
        leftovers = (folder.path / layout.LEFTOVERS_FILE).exists()
        return RawDomain(
            [{path.name: self.store.content_of(path) for path in used}, dropped, leftovers],
            {split: partial(folder.rows, split) for split in aligned},
            {key: partial(read_lines, path) for key, path in monolingual.items()},
            dropped=dropped,
            mono_is_leftovers=leftovers,
        )
