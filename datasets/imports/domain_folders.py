"""The domains of a corpus that has a folder for each, as in `DOMAIN/train.de`."""

from collections.abc import Sequence
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout.file_names import side_of
from damt_bench.datasets.readers.layout.splits import splits_named
from damt_bench.datasets.suites.layout import subfolders
from damt_bench.datasets.text.languages import Pair


def domain_folders(paths: Sequence[Path], pair: Pair) -> tuple[dict[str, list[Path]], list[Path]]:
    """Return each domain's folder by its name, and the files that lie in no domain's folder.

    A folder is a domain if it has no folders inside, apart from those of splits and languages.
    """
    domains: dict[str, list[Path]] = {}
    outside: list[Path] = []
    pending = list(paths)
    while pending:
        folder = pending.pop(0)
        if not folder.exists():
            raise InputError(f"{folder} does not exist. Give files or folders.")
        inner = subfolders(folder) if folder.is_dir() else []
        if any(not _is_part_of_a_domain(each.name, pair) for each in inner):
            if folder.is_symlink() and folder not in paths:
                raise InputError(f"{folder} is a link to further folders. Give it on its own.")
            outside += sorted(path for path in folder.glob("[!.]*") if path.is_file())
            pending += inner
            continue
        name = folder.absolute().name.removesuffix(".zip")
        if not folder.is_dir() or _is_part_of_a_domain(name, pair) or name in domains:
            raise InputError(
                f"{folder} is not the one folder of a domain. Name the domain with --domain, or "
                "give folders that are named for their domains, as in law/train.de."
            )
        domains[name] = [folder]
    return domains, outside


def _is_part_of_a_domain(name: str, pair: Pair) -> bool:
    is_pair = name in (str(pair), str(pair.reversed()))
    return is_pair or side_of(name, pair) is not None or bool(splits_named(name, whole=True))
