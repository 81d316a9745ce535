import gc
import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from damt_bench.base.startup import prepare_process

# Test processes share the cores, where spinning OpenMP threads would slow them a hundredfold.
os.environ.setdefault("OMP_NUM_THREADS", "1")
prepare_process()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """One cache for the whole test run, so that tests share their trained steps."""
    root = tmp_path_factory.getbasetemp()
    folder = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DAMT_BENCH_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="module", autouse=True)
def frozen_heap():
    """Or each collection would walk through all of torch and transformers."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and other tools' outputs, which cannot be shipped."""
    folder = os.environ.get("DAMT_BENCH_SHARED")
    if not folder:
        pytest.skip("DAMT_BENCH_SHARED is not set")
    return Path(folder)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Call `damt-bench` in this process."""
    from damt_bench.cli import main

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return call


@pytest.fixture
def translate(cli, monkeypatch):
    """Call `damt-bench translate` with a text as its standard input."""

    def call(text, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return cli("translate", *arguments)

    return call
