"""Set DAMT_BENCH_SPEED_WORDS for another size. `lmplz` is timed too if it is on the PATH."""

import os
import shutil
import subprocess
import tracemalloc

import numpy as np
import pytest
from benchmark_sizes import IS_TINY, sized

from damt_bench.base.corpus import Text
from damt_bench.methods.engines.ngram.estimation import estimate
from damt_bench.methods.engines.ngram.ranking import moore_lewis
from damt_bench.methods.engines.ngram.subwords import SubwordModel

WORDS = int(os.environ.get("DAMT_BENCH_SPEED_WORDS", sized(500_000, 6_000)))
LINE_WORDS = 20


def zipf_lines(words, seed):
    """Independent words, so that there are more distinct n-grams than in real text."""
    draw = np.random.default_rng(seed)
    for _ in range(words // LINE_WORDS):
        yield " ".join(map(str, (draw.zipf(1.3, LINE_WORDS) % 200_000).tolist()))


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    estimate(["compile the kernels"]).word_scores(["first"])
    return Text.write(zipf_lines(WORDS, seed=0), "en", tmp_path_factory.mktemp("ngram"))


def test_estimation(benchmark, text):
    tracemalloc.start()
    estimate(text)
    benchmark.extra_info["peak_bytes_per_word"] = peak = tracemalloc.get_traced_memory()[1] / WORDS
    tracemalloc.stop()
    benchmark.pedantic(estimate, (text,), rounds=3)
    assert IS_TINY or peak < 200


@pytest.mark.skipif(not shutil.which("lmplz"), reason="lmplz is not on the PATH")
def test_estimation_by_lmplz(benchmark, text):
    arguments = ["lmplz", "-o", "5", "-S", "2G", "--text", text.path, "--arpa", os.devnull]
    options = {"check": True, "capture_output": True}
    benchmark.pedantic(subprocess.run, ([*arguments, "--discount_fallback"],), options, rounds=3)


def test_a_million_queries(benchmark, text):
    model = estimate(text)
    tokens = model.vocabulary.encode(zipf_lines(sized(1_000_000, 100), seed=1))
    assert np.isfinite(benchmark(model.token_scores, tokens)).all()


def test_moore_lewis(benchmark, text):
    inside = list(zipf_lines(sized(100_000, 1_000), seed=1))
    assert len(benchmark.pedantic(moore_lewis, (inside, text), rounds=3)) == len(text)


def test_rows_for_256_hypotheses_of_8000_subwords(benchmark, text):
    sentences = [[1 + int(word) % 7999 for word in line.split()] for line in text]
    model = SubwordModel.estimate(sentences, size=8000, end=0)
    states = model.advance(model.start(256), np.array([first for first, *_ in sentences[:256]]))
    model.log_probabilities(states)
    assert benchmark(model.log_probabilities, states).shape == (256, 8000)
