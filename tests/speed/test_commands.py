"""How long commands take to answer, in processor time, as multiples of `import torch`."""

import os
import shutil
import subprocess
import sys
from functools import partial

import pytest
from benchmark_sizes import IS_TINY, sized
from tiny_models import tiny

import damt_bench
from damt_bench.testing import fixture_task

RUN = ["run", "--suite=fixture", "--preset=smoke", "--methods=ibt,back", "--out=run"]
RUN += sized([], ["--set=training.updates=2", "--set=decoding.length_ratio=0.1", "--jobs=0"])
IMPORT = ["-c", "import torch"]


def seconds(arguments, folder, code=0):
    # Without byte code, all would be a measure of compiling.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    before, line = os.times(), b"The dose is raised each day.\n"
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, input=line, capture_output=True
    )
    assert done.returncode == code, done.stderr
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def ratio(benchmark, arguments, folder, code=0):
    """The two take turns, and the least time of each counts."""
    ours = partial(seconds, ["-m", "damt_bench", *arguments], folder, code)
    turns = benchmark.pedantic(
        lambda: [(ours(), sized(seconds, lambda *_: 1)(IMPORT, folder)) for _ in range(sized(4, 1))]
    )
    own, importing = map(min, zip(*turns, strict=True))
    benchmark.extra_info.update(seconds=own, ratio=own / importing)
    print(f"\n{' '.join(arguments)}: {own:.2f} s, {own / importing:.2f} times import torch")
    return own / importing


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    seconds(["-m", "damt_bench", *RUN], folder)
    return folder


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("methods", 0),
        ("run --methods=ibt --set=adaptation.updats=3", 2),
        ("export run --method=ibtt --to=model", 2),
    ],
)
def test_listing_and_refusing(benchmark, folder, command, code):
    assert ratio(benchmark, command.split(), folder, code) < 1 or IS_TINY


def test_a_run_whose_steps_are_all_stored(benchmark, folder):
    assert ratio(benchmark, RUN, folder) < 2 or IS_TINY


@pytest.mark.parametrize(("form", "most"), [("ctranslate2", 1.5), ("transformers", 4)])
def test_translating_one_line(benchmark, folder, tmp_path_factory, form, most):
    name = tiny("t5", tmp_path_factory) if IS_TINY else "google-t5/t5-small"
    pairs = list(fixture_task().in_parallel.reversed())
    damt_bench.run(
        data={"own": {"train": pairs[:40], "dev": pairs[40:44], "test": pairs[44:48]}},
        pairs="en-de",
        domains="none:own",
        backbone=f"hf:{name},en=English,de=German",
        methods="unadapted",
        jobs=0,
        out=folder / "t5",
    )
    damt_bench.export(folder / "t5", "unadapted", folder / form, format=form, allow_collapsed=True)
    assert ratio(benchmark, ["translate", form], folder) < most or IS_TINY
    shutil.rmtree(folder / form)
