"""Aligning and crawling with the real encoder: time, memory, and how much is right.

DAMT_BENCH_CORPORA=news/train aligns longer sentences.
The crawl needs DAMT_BENCH_HANDBOOK, the folder `html` of Debian's package debian-handbook.
"""

import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from benchmark_sizes import IS_TINY, sized
from handbook import Handbook
from websites import website

SIZES = sized((2_000, 20_000), (20, 40))
CORPORA = os.environ.get("DAMT_BENCH_CORPORA", "tatoeba/all,it/train").split(",")
WITH_TOY_ENCODER = f"""
import sys
sys.path.append({str(Path(__file__).parents[1] / "support")!r})
from translations import ToyEncoder
from damt_bench.cli import main
from damt_bench.datasets.harvesting import harvest
harvest.PretrainedEncoder = ToyEncoder
main()
"""


def measured(*arguments, output):
    """CPU seconds and peak bytes of a command."""
    command = [
        sys.executable,
        *sized(("-m", "damt_bench"), ("-c", WITH_TOY_ENCODER)),
        "data",
        *map(str, arguments),
    ]
    with output.open("wb") as file, subprocess.Popen(command, stdout=file) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, peak


def mixed_pairs(shared):
    """Shuffled, so that every size has the same kind of text."""
    pairs = []
    for name in CORPORA:
        paths = (shared / f"corpora/de-en/{name}.{language}" for language in ("de", "en"))
        sides = ([" ".join(it.split()) for it in p.read_text("utf-8").split("\n")] for p in paths)
        pairs += list(zip(*sides, strict=True))[:-1]
    return random.Random(1).sample(pairs, max(SIZES))


def test_alignment_is_linear_and_fits_in_memory(benchmark, shared, tmp_path):
    every, seconds_a_pair = mixed_pairs(shared), []
    files, output = [tmp_path / "a.de", tmp_path / "a.en"], tmp_path / "pairs.tsv"
    arguments = "align", *files, "--pair", "de-en", "--sentences"
    arguments += sized((), ("--min-score=0",))
    for size in SIZES:
        pairs = every[:size]
        assert len(pairs) == size
        for file, lines in zip(files, zip(*pairs, strict=True), strict=True):
            file.write_text("\n".join(lines), "utf-8")
        if size == SIZES[-1]:
            seconds, peak = benchmark.pedantic(measured, arguments, {"output": output}, rounds=1)
        else:
            seconds, peak = measured(*arguments, output=output)
        found = [tuple(it.split("\t")[:2]) for it in output.read_text("utf-8").split("\n")[:-1]]
        right = sum(map(set(pairs).__contains__, found))
        figures = {
            "cpu_seconds": seconds,
            "peak_mb": peak / 1e6,
            "pairs": len(found),
            "right": right,
        }
        benchmark.extra_info[str(size)] = figures
        print(size, figures)
        seconds_a_pair.append(seconds / size)
        assert peak < 2e9
        assert IS_TINY or right > 0.95 * len(found) > 0.8 * size
    assert IS_TINY or seconds_a_pair[-1] < 1.3 * seconds_a_pair[0]


@pytest.mark.parametrize("renamed", [False, True], ids=["addresses", "renamed"])
@pytest.mark.parametrize("language", ["de", "el"])
def test_the_debian_handbook(benchmark, tmp_path, monkeypatch, language, renamed):
    if not (folder := os.environ.get("DAMT_BENCH_HANDBOOK")):
        pytest.skip("DAMT_BENCH_HANDBOOK is not set")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handbook = Handbook(Path(folder), language, renamed)
    with website(handbook.pages()) as site:
        options = "--pair", f"en-{language}", "--domain", "book", "--to", tmp_path, "--delay", 0
        arguments, output = ("crawl", site.url, *options), {"output": tmp_path / "report.txt"}
        seconds, peak = benchmark.pedantic(measured, arguments, output, rounds=1)
    found, wrong = handbook.score(tmp_path / f"en-{language}/book")
    benchmark.extra_info |= found | {"cpu_seconds": seconds, "peak_mb": peak / 1e6}
    print(benchmark.extra_info, wrong[:5])
    assert found["pages_found"] >= 0.95 * found["pages"]
    assert found["right_pairs"] >= 0.95 * found["pairs"] > 0
