"""Preparing a task from a suite folder: linear in time, and small in memory.

DAMT_BENCH_PAIRS=450000,4500000 measures up to the size of WMT14, and needs 5 GB of disk.
"""

import os
import random
import shutil
import subprocess
import sys

from benchmark_sizes import IS_TINY, sized
from sample_data import pairs, write_split

SIZES = [
    int(size)
    for size in os.environ.get("DAMT_BENCH_PAIRS", sized("45000,450000", "2000")).split(",")
]
WMT14_PAIRS = 4_500_000
PREPARE = """
import sys
from pathlib import Path
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.suites.opening import open_suite
task = open_suite(sys.argv[1], Path(sys.argv[1]) / "cache").task(Pair("de", "en"), "big", "small")
assert len(task.out_parallel) > 0.9 * int(sys.argv[2]) - 1000  # Dev and test are cut from it.
"""


def write_corpus(path, size, letters):
    """Distinct sentences of 28 words, as long as those of WMT14."""
    draw = random.Random(letters)
    words = ["".join(draw.choices(letters, k=draw.randint(2, 8))) for _ in range(20_000)]
    clauses = [" ".join(draw.choices(words, k=7)) for _ in range(sized(50_000, 1_000))]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(", ".join(draw.choices(clauses, k=4)) + ".\n" for _ in range(size))


def prepare(folder, size):
    """CPU seconds and peak bytes of a process that prepares the task."""
    with subprocess.Popen([sys.executable, "-c", PREPARE, folder, str(size)]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, peak


def test_preparation_is_linear_and_fits_in_memory(benchmark, tmp_path):
    seconds_a_pair = []
    for size in SIZES:
        folder = tmp_path / str(size)
        write_corpus(folder / "de-en/big/train.de", size, "aeiou" * 5 + "bdghklmnrst" * 2 + "ü")
        write_corpus(folder / "de-en/big/train.en", size, "aeioubcdfhlmnprst")
        write_split(folder / "de-en/small", "train", pairs(1_000))
        if size == SIZES[-1]:
            seconds, peak = benchmark.pedantic(prepare, (folder, size), rounds=1)
        else:
            seconds, peak = prepare(folder, size)
        again, _ = prepare(folder, size)
        shutil.rmtree(folder)
        measured = {"cpu_seconds": seconds, "peak_mb": peak / 1e6, "cpu_seconds_again": again}
        benchmark.extra_info[str(size)] = measured
        print(size, measured)
        seconds_a_pair.append(seconds / size)
        assert IS_TINY or peak < 200e6 + 3.8e9 * size / WMT14_PAIRS
    assert IS_TINY or seconds_a_pair[-1] < 1.5 * seconds_a_pair[0]
    assert IS_TINY or seconds_a_pair[-1] * WMT14_PAIRS < 15 * 60
