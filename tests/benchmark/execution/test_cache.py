import os
import stat

import pytest

from damt_bench.base.files import file_digest
from damt_bench.base.locations import cache_folder
from damt_bench.datasets.suites.downloads import WebFile
from damt_bench.testing import fixture_task


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path / "cache"))
    before = os.umask(0o022)
    yield tmp_path / "cache"
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_cache_is_private(own_cache):
    assert mode(cache_folder()) == 0o700


def test_in_a_users_folder_all_that_holds_text_is_private(own_cache):
    own_cache.mkdir()
    fixture_task()
    assert (mode(own_cache), mode(own_cache / "prepared")) == (0o755, 0o700)


def test_pruning_removes_only_what_we_wrote_and_is_unchanged(own_cache, cli, tmp_path):
    fixture_task()
    (served := tmp_path / "served.txt").write_text("a corpus")
    fetched = [
        WebFile(own_cache / "downloads" / name, 8, "", served.as_uri(), None, file_digest(served))
        for name in ("unchanged.txt", "edited.txt")
    ]
    mine = [[each.fetch() for each in fetched][1]]
    names = ["downloads/a.tmx", "statistics/thesis.csv", "prepared/a.txt", f"work/{'a' * 32}/notes"]
    for path in (mine := [*mine, *(own_cache / name for name in names)]):
        path.parent.mkdir(exist_ok=True, parents=True)
        path.write_text("mine")
    assert "files that damt-bench cannot tell to be its own" in cli("cache", "prune", "--all").out
    left = {it for it in own_cache.rglob("*.*") if it.suffix not in (".lock", ".fetched")}
    assert left | {mine[-1]} == set(mine)
    assert all(path.read_text() == "mine" for path in mine)
