"""What each run needs of the cache, so that pruning leaves it alone.

A run holds a lock beside its claim while it lives. The claim of a run that did not finish
stays, until the next run into the same folder replaces it.
"""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from damt_bench.base.files import write_file
from damt_bench.execution.locks import holding, is_held


class Needs(BaseModel):
    format_version: Literal[1] = 1
    run_folder: Path | None = None
    keys: list[str] = []


@dataclass
class Claim:
    cache: Path
    name: str
    needs: Needs
    finished: bool = False

    @property
    def path(self) -> Path:
        return self.cache / "claims" / f"{self.name}.json"

    @property
    def lock_path(self) -> Path:
        return self.path.with_suffix(".lock")

    def is_live(self) -> bool:
        return is_held(self.lock_path)

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        self.lock_path.unlink(missing_ok=True)


def gate(cache: Path) -> AbstractContextManager[None]:
    """Return the lock that pruning holds throughout, and a run while it makes its claim."""
    return holding(cache / "locks" / "prune", "`damt-bench cache prune` to finish")


def all_claims(cache: Path) -> list[Claim]:
    claims = []
    for path in sorted((cache / "claims").glob("*.json")):
        with suppress(OSError, ValidationError):  # Its run has just finished, or it is not ours.
            needs = Needs.model_validate_json(path.read_bytes())
            if needs.model_fields_set == Needs.model_fields.keys():
                claims.append(Claim(cache, path.stem, needs))
    return claims


@contextmanager
def claiming(
    cache: Path, keys: Iterable[str] = (), run_folder: Path | None = None
) -> Iterator[Claim]:
    """Keep these steps and all prepared data: with a folder, until the claim is `finished`."""
    claim = Claim(cache, uuid.uuid4().hex, Needs(run_folder=run_folder, keys=list(keys)))
    try:
        with ExitStack() as held:
            with gate(cache):
                claim.path.parent.mkdir(exist_ok=True)
                held.enter_context(FileLock(claim.lock_path))
                write_file(claim.path, claim.needs.model_dump_json())
                for older in all_claims(cache) if run_folder else ():
                    if older.needs.run_folder == run_folder and not older.is_live():
                        older.remove()
            yield claim
    finally:
        if claim.finished or run_folder is None:
            claim.remove()
