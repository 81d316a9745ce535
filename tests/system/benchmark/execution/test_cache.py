import json
import os
import re
import stat

import numpy as np
import pytest

from damt_bench.base.files import file_digest
from damt_bench.base.locations import cache_folder, scratch_folder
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
    left = {path for path in own_cache.rglob("*.*") if path.suffix not in (".lock", ".fetched")}
    assert left | {mine[-1]} == set(mine)
    assert all(path.read_text() == "mine" for path in mine)


KEY = "d41d8cd98f00b204e9800998ecf8427e"


@pytest.mark.parametrize("content", ["mine", "{}", json.dumps([{}, {}, "seal"])])
def test_pruning_keeps_others_files_that_have_our_names(own_cache, cli, content):
    names = [
        *(f"{part}/{KEY}.json" for part in ("timings", "claims", "prepared")),
        *(f"steps/{KEY}/log.txt", f"steps/{KEY[::-1]}/step.json", f"slurm/{KEY}/job.sh"),
        *(f"work/{KEY}/scratch/mine", f"work/{KEY[::-1]}/activity.json", f"scratch/{KEY}/mine"),
        *(f"prepared/{KEY * 2}.txt", f"prepared/{KEY[:16]}-2.npy", f"statistics/{KEY}.npz"),
        *(f"subsets/mine-{KEY * 2}.json", f"subsets/mine-{KEY * 2}.lock"),
    ]
    for name in names:
        (own_cache / name).parent.mkdir(parents=True, exist_ok=True)
        (own_cache / name).write_text(content)
    np.savez(arrays := own_cache / f"statistics/{KEY[::-1]}.npz", mine=[1])
    for _ in range(2):  # The first time must leave nothing that makes the folder pass for ours.
        assert cli("cache", "prune", "--all").code == 0
    assert [name for name in names if not (own_cache / name).exists()] == []
    assert arrays.exists()


WRITER = """
import time
from damt_bench.base.locations import scratch_folder
with scratch_folder() as folder:
    (folder / "memory.tmx").write_text("x" * 5000)
    time.sleep(600)
"""


@pytest.mark.parametrize("remover", ["prune", "the next scratch folder"])
def test_a_killed_commands_text_is_counted_and_removed(own_cache, start, cli, remover):
    def texts():
        return [path for path in own_cache.rglob("memory.tmx") if path.stat().st_size]

    writer = start("-c", WRITER)
    writer.reach(texts)
    cli("cache", "prune", "--all")
    assert texts()
    writer.kill()
    assert re.search(r"total +5.0 kB", cli("cache").out)
    if remover == "prune":
        assert "freeing 5.0 kB" in cli("cache", "prune").out
    else:
        with scratch_folder():
            pass
    assert list((own_cache / "scratch").iterdir()) == []


@pytest.mark.parametrize("name", [".unpacked-a1b2_c3d", "prepared/tmpa1b2_c3d.partial"])
def test_text_that_an_earlier_release_left_is_counted_and_removed(own_cache, cli, name):
    (own_cache / name / "0").mkdir(parents=True)
    (own_cache / name / "0/memory.tmx").write_text("x" * 5000)
    assert re.search(r"total +5.0 kB", cli("cache").out)
    assert "freeing 5.0 kB" in cli("cache", "prune", "--all").out
    assert not (own_cache / name).exists()
