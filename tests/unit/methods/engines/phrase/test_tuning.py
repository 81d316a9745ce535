import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics.bleu import BLEU

from damt_bench.methods.engines.ngram.estimation import estimate
from damt_bench.methods.engines.phrase.alignment.word_alignment import align
from damt_bench.methods.engines.phrase.decoding.candidates import Candidates
from damt_bench.methods.engines.phrase.decoding.log_linear_model import LogLinearModel
from damt_bench.methods.engines.phrase.decoding.nbest import Hypotheses
from damt_bench.methods.engines.phrase.phrase_settings import PhraseSettings
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.engines.phrase.tables.counting import train_table
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText
from damt_bench.methods.engines.phrase.tuning.hypothesis_bleu import WIDTH, bleu, statistics
from damt_bench.methods.engines.phrase.tuning.mira import optimise
from damt_bench.methods.engines.phrase.tuning.rounds import best, tune
from damt_bench.testing import fixture_task

WORDS = st.lists(st.integers(0, 2), min_size=1, max_size=12)


def statistics_of(words, reference):
    hypotheses = Hypotheses(
        np.int32([words]), np.array([len(words)]), np.zeros((1, 1)), np.zeros(1)
    )
    return statistics(hypotheses, np.int32(reference))[0]


@given(WORDS, WORDS)
def test_bleu_is_sacrebleus(words, reference):
    metric = BLEU(tokenize="none", smooth_method="none")
    theirs = metric.corpus_score([" ".join(map(str, words))], [[" ".join(map(str, reference))]])
    ours = statistics_of(words, reference)
    assert ours.tolist() == [theirs.sys_len, theirs.ref_len, *theirs.counts, *theirs.totals]
    assert 100 * bleu(ours, np.zeros(WIDTH)) == pytest.approx(theirs.score)


def test_mira_steps_towards_the_better_hypothesis_by_at_most_c():
    reference = [1, 2, 3, 4]
    good, bad = statistics_of(reference, reference), statistics_of([5, 6, 7, 8], reference)
    rows = np.array([[*good, 1, 0, 7], [*bad, 0, 1, 7]])
    weights = optimise([rows], np.array([-0.25, 0.25, 0.5]), np.random.default_rng(1))
    # 60 steps of 0.01, whose mean is 0.305. A feature that tells nothing keeps its weight.
    assert weights == pytest.approx([0.055, -0.055, 0.5])


@pytest.fixture(scope="module")
def run():
    """Tunes a model of the fixture suite's in domain."""
    task = fixture_task()
    sources, targets = list(task.in_parallel.source), list(task.in_parallel.target)
    table = train_table(align(TokenisedText.of(sources), TokenisedText.of(targets)))
    model = LogLinearModel(TranslationModel({"in": table}, [table]), {"in": estimate(targets)})
    candidates = Candidates.look_up(model, list(task.in_dev.pairs.source))
    references = list(task.in_dev.pairs.target)
    metric = BLEU(references=[references])

    def judge(outputs):
        return metric.corpus_score(outputs, None).score

    def call(sign=1, rounds=1, **more):
        settings = PhraseSettings(beam=50, rounds=rounds)
        return tune(candidates, references, sign * model.start_weights(), settings, judge, **more)

    return call


def test_tuning_recovers_from_weights_of_the_wrong_sign(run):
    rounds = run(sign=-1, rounds=8)
    untuned = run(rounds=0)[0].quality
    assert rounds[0].quality < untuned - 40
    assert best(rounds).quality > untuned


def test_the_start_weights_are_a_candidate(run):
    (untuned,) = run(rounds=0)
    rounds = run()
    assert np.array_equal(rounds[0].weights, untuned.weights)
    assert best(rounds).quality >= untuned.quality


def test_the_seed_alone_decides_the_weights(run):
    first, again, other = (run(-1, seed=s, threads=n)[-1] for s, n in [(1, 1), (1, 2), (2, 1)])
    assert np.array_equal(first.weights, again.weights)
    assert not np.array_equal(first.weights, other.weights)
