"""Speed, memory and quality beside Moses, on one thread.

DAMT_BENCH_SPEED_PAIRS sets the corpus sizes of the growth test, as in 33000,330000.
"""

import json
import os
import subprocess
import sys
import time
from functools import cache

import moses_oracle
import numpy as np
import pytest
from benchmark_sizes import IS_TINY, sized
from phrase_twin import exhaustive_search, random_corpus, table_of
from sacrebleu.metrics.bleu import BLEU

from damt_bench.methods.engines.ngram.estimation import estimate
from damt_bench.methods.engines.phrase.alignment.word_alignment import align
from damt_bench.methods.engines.phrase.decoding.candidates import Candidates
from damt_bench.methods.engines.phrase.decoding.decoder import decode, spell
from damt_bench.methods.engines.phrase.decoding.log_linear_model import LogLinearModel
from damt_bench.methods.engines.phrase.phrase_settings import PhraseSettings
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.engines.phrase.tables.counting import train_table
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText
from damt_bench.methods.engines.phrase.tuning.rounds import best, tune

SIZES = [
    int(size)
    for size in os.environ.get("DAMT_BENCH_SPEED_PAIRS", sized("5000,33000", "50,100")).split(",")
]
CORPORA = {"medical": ("medical",), "news": ("news",), "both": ("medical", "news")}
# BLEU with the start weights and after tuning, and seconds to align, to build tables and to decode.
MOSES = {
    "medical": {"start": 30.66, "tuned": 30.44, "align": 3, "tables": 12, "decode": 34},
    "news": {"start": 20.53, "tuned": 20.61, "align": 43, "tables": 101, "decode": 42},
    "both": {"start": 32.41, "tuned": 30.96, "align": 42, "tables": 122, "decode": 43},
}


@pytest.fixture(scope="module", autouse=True)
def compiled():
    text = TokenisedText.of(["a b", "a"])
    translate(model_of(train_table(align(text, text)), ["a b"]), ["a b"])


def lines_of(shared, *names):
    return moses_oracle.lines(shared, *names)[: sized(None, 12)]


def model_of(table, text):
    return LogLinearModel(TranslationModel({"all": table}, [table]), {"all": estimate(text)})


def translate(model, lines, weights=None):
    candidates = Candidates.look_up(model, lines)
    weights = model.start_weights() if weights is None else weights
    return [spell(candidates, each) for each in decode(candidates, weights, PhraseSettings())]


def judge_of(references):
    metric = BLEU(tokenize="none", force=True, references=[references])
    return lambda outputs: metric.corpus_score(outputs, None).score


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def corpus(shared, name):
    return [lines_of(shared, *(f"{p}.{end}" for p in CORPORA[name])) for end in ("de", "en")]


@cache
def trained(shared, name):
    source, target = corpus(shared, name)
    alignment, aligning = timed(lambda: align(TokenisedText.of(source), TokenisedText.of(target)))
    table, counting = timed(train_table, alignment)
    return model_of(table, target), {"align": aligning, "tables": counting}


def tuned(shared, model, weights, seed):
    dev, references = (lines_of(shared, f"dev.{end}") for end in ("de", "en"))
    candidates, judge = Candidates.look_up(model, dev), judge_of(references)
    return tune(candidates, references, weights, PhraseSettings(), judge, seed)


def score_on_test(shared, model, weights=None):
    source, references = (lines_of(shared, f"test.{end}") for end in ("de", "en"))
    outputs, seconds = timed(translate, model, source, weights)
    return judge_of(references)(outputs), seconds


@pytest.mark.parametrize("name", CORPORA)
def test_from_text_to_translation(benchmark, shared, name):
    model, seconds = benchmark.pedantic(trained, (shared, name))
    score, decoding = score_on_test(shared, model)
    seconds = {**seconds, "decode": decoding}
    benchmark.extra_info.update(seconds, bleu=score)
    assert IS_TINY or score >= MOSES[name]["start"] - 0.5
    assert IS_TINY or all(taken <= MOSES[name][stage] for stage, taken in seconds.items())


def test_search_on_moses_own_model(benchmark, shared):
    moses_oracle.model(shared)
    gains = benchmark.pedantic(moses_oracle.gains_over_moses, (shared, sized(1000, 2)))
    benchmark.extra_info.update(as_good=np.mean(gains >= 0), better=np.mean(gains > 0))
    assert np.mean(gains >= 0) >= 0.97


@pytest.mark.parametrize("name", CORPORA)
def test_three_runs_of_tuning(benchmark, shared, name):
    model, _ = trained(shared, name)
    runs = benchmark.pedantic(
        lambda: [
            tuned(shared, model, model.start_weights(), seed) for seed in sized((1, 2, 3), (1,))
        ]
    )
    scores = [score_on_test(shared, model, best(run).weights)[0] for run in runs]
    benchmark.extra_info.update(test=scores, dev=[[each.quality for each in run] for run in runs])
    assert IS_TINY or np.mean(scores) >= MOSES[name]["tuned"]


def test_tuning_from_weights_of_the_wrong_sign(benchmark, shared):
    model, _ = trained(shared, "medical")
    rounds = benchmark.pedantic(tuned, (shared, model, -model.start_weights(), 1))
    score, _ = score_on_test(shared, model, best(rounds).weights)
    benchmark.extra_info.update(test=score, dev=[each.quality for each in rounds])
    assert IS_TINY or rounds[0].quality < 5
    assert IS_TINY or score >= MOSES["medical"]["tuned"] - 1


def test_three_language_models():
    """Here because more than two need a compilation of their own."""
    texts = {str(n): [" ".join(pair[1]) for pair in random_corpus(n)] for n in range(3)}
    table = table_of(random_corpus(3, pairs=4))
    language = {name: estimate(text, 3) for name, text in texts.items()}
    model = LogLinearModel(TranslationModel({"all": table}, [table]), language)
    weights = np.random.default_rng(1).uniform(size=len(model.features))
    (found,) = decode(Candidates.look_up(model, ["a b c"]), weights, PhraseSettings())
    score, _ = max(exhaustive_search(model, weights, ["a", "b", "c"], 6).values())
    assert found.scores[0] == pytest.approx(score, abs=1e-3)


# Each further copy of the corpus renames all but its 100 commonest words, so its phrases are new.
GROW = """
import collections, itertools, json, resource, sys, time
from damt_bench.methods.engines.phrase.alignment.word_alignment import align
from damt_bench.methods.engines.phrase.tables.counting import train_table
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText

def grown(lines):
    counts = collections.Counter(" ".join(lines).split())
    common = {word for word, _ in counts.most_common(100)}
    copies = (
        " ".join(word if word in common else f"{word}_{copy}" for word in line.split())
        for copy in itertools.count() for line in lines
    )
    return TokenisedText.of(itertools.islice(copies, int(sys.argv[1])))

def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

source, target = map(grown, json.load(sys.stdin))
train_table(align(source.part(0, 2), target.part(0, 2)))
before, start = peak(), time.process_time()
alignment = align(source, target)
aligned = time.process_time()
table = train_table(alignment)
seconds = {"align": aligned - start, "tables": time.process_time() - aligned}
print(json.dumps({**seconds, "phrase pairs": len(table), "before": before, "peak": peak()}))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read in Linux's unit")
def test_training_grows_linearly(benchmark, shared):
    def measure(size):
        text, command = json.dumps(corpus(shared, "both")), [sys.executable, "-c", GROW, str(size)]
        return json.loads(subprocess.check_output(command, input=text, text=True))

    found = benchmark.pedantic(lambda: {size: measure(size) for size in SIZES})
    benchmark.extra_info.update({str(size): figures for size, figures in found.items()})
    small, large, factor = found[SIZES[0]], found[SIZES[-1]], SIZES[-1] / SIZES[0]
    growth = large["phrase pairs"] / small["phrase pairs"]
    assert IS_TINY or growth > 0.9 * factor
    assert IS_TINY or large["align"] + large["tables"] < 1.5 * growth * (
        small["align"] + small["tables"]
    )
    per_pair = (large["peak"] - small["peak"]) / (SIZES[-1] - SIZES[0])
    assert IS_TINY or small["peak"] + per_pair * (1_000_000 - SIZES[0]) < 8e9
