import csv
import math
from itertools import product

import numpy as np
import pytest
from made_up_runs import sentences, spoiled
from scipy import stats

from damt_bench.metrics.metric import EvaluationSet
from damt_bench.metrics.metric_registry import FIRST, metric_named
from damt_bench.scoring.seeds import seed_interval
from damt_bench.scoring.significance import (
    PairedTests,
    Resampling,
    holm,
    resamples_for,
)

TESTS = ["bootstrap", "randomisation"]


@pytest.fixture(scope="module")
def measured():
    """A good, a bad and a middling system."""
    references = sentences(100, 1)
    systems = [spoiled(references, share, share) for share in (0.1, 0.5, 0.3)]
    return {it: metric_named(it).statistics(systems, EvaluationSet([references])) for it in FIRST}


def difference(metric, system, baseline, **options):
    resampling = Resampling(len(system[0]), **options)
    return PairedTests(metric_named(metric), {"a": system, "b": baseline}, resampling).difference(
        "a", "b"
    )


def false_alarms(metric, first, second, trials=2000, batch=50):
    """How often two equal systems, made by swapping sentences, are called different."""
    chance, alarms = np.random.default_rng(1), 0
    for seed in range(trials // batch):
        systems = {}
        for trial, swap in enumerate(chance.random((batch, len(first), 1)) < 0.5):
            systems[f"a{trial}"] = [np.where(swap, first, second)]
            systems[f"b{trial}"] = [np.where(swap, second, first)]
        tests = PairedTests(metric_named(metric), systems, Resampling(len(first), seed=seed))
        alarms += sum(tests.difference(f"a{n}", f"b{n}").p < 0.05 for n in range(batch))
    return alarms / trials


@pytest.mark.parametrize(("metric", "test"), list(product(FIRST, TESTS)))
def test_a_copy_gets_p_of_one_and_a_clear_gain_the_least_p(measured, metric, test):
    good, bad, _ = measured[metric]
    assert difference(metric, [good], [good.copy()], test=test) == (0, 0, 0, 1, 0)
    better, worse = (difference(metric, [a], [b], test=test) for a, b in ((good, bad), (bad, good)))
    assert better.p == worse.p == 1 / 1001
    assert (better.wins, worse.wins) == (1, 0)
    assert better.low < better.gain < better.high
    assert better.high < 0 if metric == "ter" else better.low > 0


def test_the_bootstrap_agrees_with_one_written_plainly():
    chance = np.random.default_rng(3)
    first, second = (np.stack([chance.integers(9, size=80), [10.0] * 80], 1) for _ in range(2))
    gain = metric_named("ter").score(first) - metric_named("ter").score(second)
    gains = np.array(
        [
            metric_named("ter").score(first[drawn]) - metric_named("ter").score(second[drawn])
            for drawn in chance.integers(80, size=(5000, 80))
        ]
    )
    found = difference("ter", [first], [second], resamples=5000)
    assert found.p == pytest.approx(np.mean(abs(gains - gain) >= abs(gain)), abs=0.03)
    assert [found.low, found.high] == pytest.approx(np.quantile(gains, [0.025, 0.975]), abs=0.5)
    assert found == difference("ter", [first], [second], resamples=5000)


@pytest.mark.parametrize(("count", "exact"), [(1, 1), (3, 2 / 8), (6, 2 / 64)])
def test_a_tiny_test_set_gets_the_exact_p_of_its_signs(count, exact):
    perfect, poor = (np.array([[edits, 10.0]] * count) for edits in (0, 5))
    assert difference("ter", [perfect], [poor], resamples=5000).p == pytest.approx(exact, abs=0.02)


def test_sentences_of_one_group_are_no_further_evidence():
    edits = np.repeat([4.0] * 33 + [6.0] * 27, 30)
    system, baseline = (np.stack([it, [10.0] * 1800], 1) for it in (edits, edits * 0 + 5))
    assert difference("ter", [system], [baseline]).p < 0.01
    assert difference("ter", [system], [baseline], groups=np.repeat(range(60), 30).tolist()).p > 0.3
    assert "3 groups are too few" in str(Resampling(90, [0, 1, 2] * 30))


@pytest.mark.parametrize("test", TESTS)
def test_seeds_are_averaged_and_not_resampled(measured, test):
    good, bad, middling = measured["bleu"]
    scores = [metric_named("bleu").score(it) for it in (good, bad, middling)]
    found = difference("bleu", [good, bad], [middling], test=test)
    assert found.gain == pytest.approx((scores[0] + scores[1]) / 2 - scores[2])
    once = difference("bleu", [good], [middling], test=test)
    assert difference("bleu", [good] * 3, [middling] * 2, test=test) == pytest.approx(once)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.9]) == [1, 1]
    assert resamples_for(8) == 1000
    assert max(holm([1 / (resamples_for(300) + 1)] * 300)) < 0.05


def test_intervals_over_seeds_equal_scipys():
    ours, theirs = [30.0, 31.5, 33.5], [28.0, 30.0, 30.5]
    scores = dict(enumerate(ours))
    for baseline, test in [
        (None, stats.ttest_1samp(ours, 0)),
        (dict(enumerate(theirs)), stats.ttest_rel(ours, theirs)),
        (dict(enumerate(theirs, 7)), stats.ttest_ind(ours, theirs, equal_var=False)),
        ({1: 0.0}, stats.ttest_1samp(ours, 0)),
    ]:
        assert seed_interval(scores, baseline) == pytest.approx(tuple(test.confidence_interval()))
    assert seed_interval({1: 5.0, 2: 5.0}) == (5, 5)
    assert all(map(math.isnan, seed_interval({1: 5.0})))


@pytest.fixture(scope="module")
def wmt17(shared):
    """Each system's BLEU statistics, with tokenisation off."""
    folder = shared / "oracles/wmt17"
    paths = sorted(folder.glob("newstest*"))
    reference, *outputs = (
        path.read_text("utf-8").split("\n")[:-1] for path in (folder / "reference.de", *paths)
    )
    measured = metric_named("bleu").statistics(outputs, EvaluationSet([reference], tokenize="none"))
    return {path.name: [statistics] for path, statistics in zip(paths, measured, strict=True)}


def test_randomisation_gives_multevals_p_values(shared, wmt17):
    tests = PairedTests(
        metric_named("bleu"), wmt17, Resampling(3004, resamples=10_000, test="randomisation")
    )
    with (shared / "oracles/wmt17/expected-p-values.tsv").open() as file:
        gaps = [
            abs(
                tests.difference(row["system"], row["baseline"]).p
                - float(row["multeval_ar_bleu_p"])
            )
            for row in csv.DictReader(file, delimiter="\t")
        ]
    assert len(gaps) == 15
    assert max(gaps) < 0.02


def test_equal_systems_are_called_different_one_time_in_twenty(wmt17):
    first, second = (wmt17[f"newstest2017.{it}.en-de"][0] for it in ("KIT.4950", "online-B.0"))
    share = false_alarms("bleu", first[:500], second[:500])
    assert 0.03 <= share <= 0.07
