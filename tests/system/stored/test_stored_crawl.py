"""A crawl's pages as each format version kept them. The files are never remade: add new ones."""

import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting.crawling.archive import open_archive


@pytest.fixture
def path(tmp_path):
    packed = (Path(__file__).parents[2] / "stored/crawl-1.sqlite.xz").read_bytes()
    (tmp_path / "web.sqlite").write_bytes(lzma.decompress(packed))
    return tmp_path / "web.sqlite"


def test_version_1_gives_its_pages_and_goes_on(path):
    with open_archive(path) as archive:
        assert dict(archive.pages("a.test")) == {"http://a.test/de/": "<p>Die Tür ist offen.</p>"}
        assert archive.redirects() == {"http://a.test/": "http://a.test/de/"}
        assert archive.next_link("a.test", 20).url == "http://a.test/en/"
        assert archive.has_written("0" * 64)


def test_a_later_version_and_a_damaged_file_are_named(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="Upgrade"), open_archive(path):
        pass
    path.write_bytes(b"no database" * 100)
    with pytest.raises(InputError, match="move it away"), open_archive(path):
        pass


def test_version_2_keeps_the_order_of_a_query(tmp_path):
    packed = (Path(__file__).parents[2] / "stored/crawl-2.sqlite.xz").read_bytes()
    (tmp_path / "web.sqlite").write_bytes(lzma.decompress(packed))
    with open_archive(tmp_path / "web.sqlite") as archive:
        assert dict(archive.pages("a.test")) == {"http://a.test/de/": "<p>Die Tür ist offen.</p>"}
        link = archive.next_link("a.test", 20)
    assert (link.url, link.requested) == ("http://a.test/w?a=1&z=2", "http://a.test/w?z=2&a=1")
