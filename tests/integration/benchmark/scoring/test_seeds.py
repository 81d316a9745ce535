"""Run as a script, this prints the rates in docs/statistics.md."""

import numpy as np
import pytest

from damt_bench.metrics.metric_registry import metric_named
from damt_bench.scoring.significance import PairedTests, Resampling, holm

SENTENCES, WORDS, TRIALS_AT_ONCE = 200, 20, 100
DESIGNS = {
    "2, paired": ([1, 2], [1, 2]),
    "3, paired": ([1, 2, 3], [1, 2, 3]),
    "5, paired": ([1, 2, 3, 4, 5], [1, 2, 3, 4, 5]),
    "2, unpaired": ([1, 2], [3, 4]),
    "3, unpaired": ([1, 2, 3], [4, 5, 6]),
    "5, unpaired": ([1, 2, 3, 4, 5], [6, 7, 8, 9, 10]),
    "2 against 5": ([1, 2], [1, 2, 3, 4, 5]),
    "3 against 2": ([1, 2, 3], [1, 2]),
    "3 against 1": ([1, 2, 3], [1]),
}


def simulated(seeds, noise, gain=0.0, trials=600, methods=1, baseline_noise=None):
    """For each trial, how methods that are `gain` better in TER differ from their baseline.

    Each trial has its own test set, on which a method has its own easy and hard sentences. A seed
    moves a whole system by `noise` points, and its base model moves all systems that share it.
    """
    chance = np.random.default_rng(1)

    def trained(numbers, noise, level, hardness, bases):
        rates = level + hardness + chance.normal(0, 4, SENTENCES)
        rates = rates + chance.normal(0, 3, (len(numbers), SENTENCES))
        rates += (bases[numbers] + chance.normal(0, noise, len(numbers)))[:, None]
        return list(np.stack([rates * WORDS / 100, np.full_like(rates, WORDS)], axis=-1))

    for batch in range(trials // TRIALS_AT_ONCE):
        systems, numbers = {}, {}
        for trial in range(TRIALS_AT_ONCE):
            shared = chance.normal(0, 8, SENTENCES), chance.normal(0, noise / 4, 11)
            numbers[f"{trial}"] = seeds[1]
            systems[f"{trial}"] = trained(seeds[1], baseline_noise or noise, 60, *shared)
            for method in range(methods):
                numbers[f"{trial}.{method}"] = seeds[0]
                systems[f"{trial}.{method}"] = trained(seeds[0], noise, 60 - gain, *shared)
        tests = PairedTests(
            metric_named("ter"), systems, Resampling(SENTENCES, None, 400, seed=batch), numbers
        )
        for trial in range(TRIALS_AT_ONCE):
            yield [tests.difference(f"{trial}.{it}", f"{trial}") for it in range(methods)]


def called_different(*design, **options):
    return np.mean(
        [min(holm([it.p for it in found])) < 0.05 for found in simulated(*design, **options)]
    )


@pytest.mark.parametrize(
    ("design", "noise"),
    [
        ("2, paired", 3),
        ("3, paired", 3),
        ("3, paired", 0.3),
        ("5, unpaired", 3),
        ("2 against 5", 3),
        ("3 against 1", 3),
    ],
)
def test_equal_methods_are_seldom_called_different(design, noise):
    assert called_different(DESIGNS[design], noise, trials=2000) <= 0.07


@pytest.mark.parametrize(
    ("design", "gain"), [("2, paired", 15), ("3, paired", 3), ("5, unpaired", 2)]
)
def test_a_steady_gain_is_found(design, gain):
    assert called_different(DESIGNS[design], 0.3, gain, trials=200) >= 0.9


def test_intervals_hold_the_true_gain_and_agree_with_p():
    found = [it for (it,) in simulated(DESIGNS["3, paired"], 2, gain=5)]
    assert np.mean([it.low <= -5 <= it.high for it in found]) >= 0.93
    assert all((it.p < 0.05) == (it.high < 0) for it in found)
    assert all(it.wins > 0.975 for it in found if it.p < 0.05)


def test_a_system_that_was_not_trained_here_is_lent_no_seed_noise():
    systems = {"ours": [[40], [42], [44]], "other": [[60]]}
    systems = {k: [np.array([[*it, 100.0]] * 60) for it in seeds] for k, seeds in systems.items()}
    trained, fixed = (
        PairedTests(metric_named("ter"), systems, Resampling(60), fixed=it).difference(
            "ours", "other"
        )
        for it in ((), {"other"})
    )
    # Student's t with two degrees of freedom, and a standard deviation of 2.
    assert fixed.high - fixed.gain == pytest.approx(4.3027 * 2 / 3**0.5, abs=1e-3)
    assert trained.high - trained.gain == pytest.approx(2 * (fixed.high - fixed.gain))


if __name__ == "__main__":
    print("seeds | noise 0.3, 1, 3, 10 | 2 against 0.4 | gain 3, 10 | any of 8, noise 3")
    for name, design in DESIGNS.items():
        rates = [called_different(design, it, trials=4000) for it in (0.3, 1, 3, 10)]
        rates += [called_different(design, 2, trials=4000, baseline_noise=0.4)]
        rates += [called_different(design, 0.3, it, trials=1000) for it in (3, 10)]
        rates += [called_different(design, 3, trials=1000, methods=8)]
        print(name, *(f"{it:.1%}" for it in rates), sep=" | ", flush=True)
    found = [called_different(DESIGNS["3, paired"], noise, 3, trials=1000) for noise in (0.3, 1, 2)]
    print(
        "gain 3 with three seeds, at noise 0.3, 1, 2", *(f"{rate:.1%}" for rate in found), sep=" | "
    )
