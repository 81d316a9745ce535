"""The SQLite file that holds a crawl's fetched pages, and the addresses that wait."""

import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from damt_bench.base.errors import InputError
from damt_bench.base.format_versions import readable_version

FORMAT_VERSION = 2
FETCHED, REDIRECTED = "fetched", "redirects"

_SCHEMA = f"""
BEGIN;
CREATE TABLE addresses (
    url TEXT PRIMARY KEY, site TEXT NOT NULL, depth INTEGER NOT NULL, rank INTEGER NOT NULL,
    outcome TEXT,                        -- NULL while it waits
    settled INTEGER NOT NULL DEFAULT 0,  -- whether the server's answer was final
    html BLOB,                           -- UTF-8, through zlib
    digest BLOB,                         -- of its text, without numbers
    location TEXT,                       -- where it redirects to
    requested TEXT                       -- the address with its query in the link's order
);
CREATE INDEX waiting ON addresses (site, outcome, rank, depth);
CREATE TABLE written (digest TEXT PRIMARY KEY);  -- SHA-256 of each file put into the suite
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_FROM_VERSION_1 = """
BEGIN;
ALTER TABLE addresses ADD COLUMN requested TEXT;
PRAGMA user_version = 2;
COMMIT;
"""


class Link(NamedTuple):
    """An address that waits to be fetched. `url` is its canonical spelling."""

    url: str
    site: str
    depth: int
    rank: int = 0
    """Lower ranks are fetched first."""
    requested: str | None = None
    """The spelling to fetch. Version 1 did not keep it."""


class Outcome(NamedTuple):
    """What came of fetching an address."""

    outcome: str
    settled: bool = True
    """Whether the answer is final. If it is not, the next crawl tries again."""
    html: str | None = None
    digest: bytes | None = None
    location: str | None = None
    links: tuple[Link, ...] = ()


class PageArchive:
    """The open file, which is also the crawl's queue."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._execute = connection.execute

    def restart(self, starts: Iterable[Link]) -> None:
        """Add the named addresses, and let what had no final answer wait again."""
        with self._connection:
            self._execute("UPDATE addresses SET outcome = NULL WHERE NOT settled")
            self._add(starts)

    def next_link(self, site: str, max_depth: int) -> Link | None:
        found = self._execute(
            "SELECT url, site, depth, rank, requested FROM addresses WHERE site = ? "
            "AND outcome IS NULL AND depth <= ? ORDER BY rank, depth, rowid LIMIT 1",
            (site, max_depth),
        ).fetchone()
        return Link(*found) if found else None

    def record(self, url: str, answer: Outcome) -> None:
        """Store a page and its links in one transaction, so that a kill loses neither."""
        packed = (
            None if answer.html is None else zlib.compress(answer.html.encode(errors="replace"))
        )
        with self._connection:
            self._execute(
                "UPDATE addresses SET outcome = ?, settled = ?, html = ?, digest = ?, "
                "location = ? WHERE url = ?",
                (answer.outcome, answer.settled, packed, answer.digest, answer.location, url),
            )
            self._add(answer.links)

    def settled(self, site: str) -> list[tuple[str, bytes | None]]:
        """Return each address that had a final answer, with its digest."""
        query = "SELECT url, digest FROM addresses WHERE site = ? AND settled ORDER BY rowid"
        return self._execute(query, (site,)).fetchall()

    def outcomes(self, site: str) -> Counter[str]:
        query = "SELECT outcome, count(*) FROM addresses WHERE site = ? GROUP BY outcome"
        return Counter({name or "not reached": n for name, n in self._execute(query, (site,))})

    def pages(self, site: str) -> Iterator[tuple[str, str]]:
        query = "SELECT url, html FROM addresses WHERE site = ? AND outcome = ? ORDER BY rowid"
        for url, packed in self._execute(query, (site, FETCHED)):
            yield url, zlib.decompress(packed).decode()

    def redirects(self) -> dict[str, str]:
        return dict(self._execute("SELECT url, location FROM addresses WHERE location NOT NULL"))

    def has_written(self, digest: str) -> bool:
        """Return whether this crawl has ever written a file with this digest."""
        return bool(self._execute("SELECT 1 FROM written WHERE digest = ?", (digest,)).fetchone())

    def note_written(self, digests: Iterable[str]) -> None:
        with self._connection:
            self._connection.executemany("REPLACE INTO written VALUES (?)", zip(digests))

    def _add(self, links: Iterable[Link]) -> None:
        self._connection.executemany(
            "INSERT INTO addresses (url, site, depth, rank, requested) VALUES (?, ?, ?, ?, ?) "
            "ON CONFLICT (url) DO UPDATE SET depth = min(depth, excluded.depth), "
            "rank = min(rank, excluded.rank), requested = coalesce(requested, excluded.requested) "
            "WHERE excluded.depth < depth OR excluded.rank < rank OR requested IS NULL",
            links,
        )


@contextmanager
def open_archive(path: Path) -> Iterator[PageArchive]:
    """Open or create the file, and lock it against other crawls."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path.with_name(f".{path.name}.lock"), timeout=0))
            connection = stack.enter_context(closing(sqlite3.connect(path)))
            if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                connection.executescript(_SCHEMA)
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if readable_version(path, version, FORMAT_VERSION) == 1:
                connection.executescript(_FROM_VERSION_1)
            yield PageArchive(connection)
        except Timeout:
            raise InputError(f"Another crawl is using {path}. Wait for it, or end it.") from None
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{path}: {error}. If it is damaged, move it away and crawl again."
            ) from None
