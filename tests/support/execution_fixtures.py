from dataclasses import dataclass
from pathlib import Path

import pytest
from plugin_files import fresh_registry
from processes import programs
from small_runs import copy_cache, write_study
from toy_steps import Notes

from damt_bench.cli import main


@pytest.fixture
def start(tmp_path):
    with programs(tmp_path) as starter:
        yield starter


@pytest.fixture
def notes(tmp_path):
    return Notes(tmp_path)


@dataclass
class Finished:
    arguments: list
    cache: Path
    run: Path


@pytest.fixture(scope="module")
def _own_registry():
    with fresh_registry():
        yield


@pytest.fixture(scope="module")
def _unreported():
    """Reports are slow to draw, and have tests of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("damt_bench.runner.write_reports", lambda folder: None)
        patch.setattr("damt_bench.analysis.publishing.print_tables", lambda folder: None)
        yield


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, _own_registry, _unreported):
    """A finished run of `toy` and `back`, and its cache. Tests leave both as they are."""
    folder = tmp_path_factory.mktemp("unbroken")
    finished = Finished(write_study(folder), folder / "cache", folder / "run")
    arguments = [*finished.arguments, "--methods=toy,back", "--jobs=0", "--out", finished.run]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DAMT_BENCH_CACHE", str(finished.cache))
        with pytest.raises(SystemExit, match="0"):
            main([str(argument) for argument in arguments])
    return finished


@pytest.fixture
def filled(unbroken, tmp_path, monkeypatch):
    """A copy of that cache, made the test's own."""
    return copy_cache(unbroken.cache, tmp_path / "cache", monkeypatch)


@pytest.fixture
def run(cli, unbroken, filled, tmp_path):
    """`damt-bench run` in this process, on that copy and into the folder `run`."""

    def call(methods, *more):
        where = ["--jobs=0", "--out", tmp_path / "run"]
        return cli(*unbroken.arguments, "--methods", methods, *where, *more)

    return call
