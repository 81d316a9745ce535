"""A run folder's lock, and writing the files that all its commands share."""

from collections.abc import Sequence

from filelock import FileLock

from damt_bench.base.errors import InputError
from damt_bench.results.conflicts import shared_terms
from damt_bench.results.result_rows import ResultRow, table_text
from damt_bench.results.run_files import MANIFEST_FILE, OTHER_DOMAINS_FILE, RESULTS_FILE, json_text
from damt_bench.results.run_folder import RunFolder


class WritableFolder(RunFolder):
    """Whoever writes the manifest or the tables holds the lock."""

    def lock(self) -> FileLock:
        return FileLock(self.path / ".lock")

    def reread_manifest(self) -> None:
        stored = self.open(self.path).manifest
        if shared_terms(stored) != shared_terms(self.manifest):
            raise InputError(f"Another command began a run under other terms in {self.path}.")
        self.manifest = stored

    def write_manifest(self) -> None:
        content = json_text(self.manifest.model_dump(), indent=2)
        self.ledger.rewrite(self.path / MANIFEST_FILE, content)

    def write_rows(self, rows: Sequence[ResultRow]) -> None:
        """Replace the rows of both tables with these."""
        for name, content in self.tables(rows).items():
            self.ledger.rewrite(self.path / name, content)

    def tables(self, rows: Sequence[ResultRow]) -> dict[str, str]:
        """Return the content of each table that these rows fill, by its file's name."""
        other_tasks = {entry.name for entry in self.manifest.tasks if entry.is_other_domain}
        main: list[ResultRow] = []
        others: list[ResultRow] = []
        for row in rows:
            (others if row.domain_label or row.task in other_tasks else main).append(row)
        tables = {RESULTS_FILE: table_text(main)}
        if others or (self.path / OTHER_DOMAINS_FILE).exists():
            tables[OTHER_DOMAINS_FILE] = table_text(others)
        return tables
