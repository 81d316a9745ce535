"""`compare` on the sixteen WMT17 systems, beside sacreBLEU's own paired bootstrap."""

import os
import subprocess
import sys

import pytest
from benchmark_sizes import IS_TINY
from made_up_runs import sentences, spoiled

pytestmark = pytest.mark.benchmark(group="significance")
OURS = [sys.executable, "-c", "from damt_bench.cli import main; main()", "compare"]


@pytest.fixture
def files(request, tmp_path):
    """At the tiny size, two small made-up systems show that the commands run."""
    if IS_TINY:
        paths, lines = [tmp_path / f"{number}.txt" for number in range(3)], sentences(60, 1)
        for number, path in enumerate(paths):
            path.write_text("\n".join(spoiled(lines, number / 5)))
        return paths[0], paths[1:]
    folder = request.getfixturevalue("shared") / "oracles/wmt17"
    return folder / "reference.de", sorted(folder.glob("newstest*"))


def timed(benchmark, command, cache):
    """Each is a whole command, start-up included."""
    before = os.times()
    options = {
        "env": {**os.environ, "DAMT_BENCH_CACHE": str(cache)},
        "check": True,
        "capture_output": True,
    }
    benchmark.pedantic(subprocess.run, [command], options, rounds=1)
    after = os.times()
    benchmark.extra_info["cpu_seconds"] = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def test_sacrebleu(benchmark, files, tmp_path):
    reference, systems = files
    options = ["-m", "bleu", "chrf", "ter", "--paired-bs", "--paired-jobs", "0", "-f", "text"]
    timed(
        benchmark,
        [sys.executable, "-m", "sacrebleu", reference, "-i", *systems, *options],
        tmp_path,
    )


@pytest.mark.parametrize("statistics", ["cold", "stored"])
def test_compare(benchmark, files, tmp_path, monkeypatch, statistics):
    reference, systems = files
    command = [*OURS, "--ref", reference, *systems]
    if statistics == "stored":
        monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path))
        subprocess.run(command, check=True, capture_output=True)
    timed(benchmark, command, tmp_path)
    # A file for each system by BLEU, TER and chrF, whose two kinds share one.
    assert len(list((tmp_path / "statistics").iterdir())) == 3 * len(systems)
