"""Paired tests over a test set and its systems' seeds, and Holm's correction."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from damt_bench.metrics.metric import Metric, Numbers
from damt_bench.scoring.judgement import ALPHA, MARGIN, Difference, Judgement
from damt_bench.scoring.seeds import SeedTest, Variance, seed_variances

Test = Literal["bootstrap", "randomisation"]

RESAMPLES = 1000
SEED = 12345
# Fewer groups than this could never reach a corrected threshold.
LEAST_GROUPS = 10
# Below this the bootstrap finds too many differences. Randomisation is valid at any size.
LEAST_UNITS_TO_BOOTSTRAP = 50
_DRAWS_AT_ONCE = 2_000_000
_ROUNDING = 1e-9
_COLUMNS = (*Difference._fields, "p_holm", "answer")


@dataclass(frozen=True)
class Resampling:
    """This says how a test set is resampled. The same draws serve every system and metric."""

    sentences: int
    groups: Sequence[int] | None = None
    resamples: int = RESAMPLES
    test: Test = "bootstrap"
    seed: int = SEED

    @cached_property
    def by_group(self) -> bool:
        return self.groups is not None and LEAST_GROUPS <= len(set(self.groups)) < self.sentences

    @cached_property
    def units(self) -> int:
        return len(set(self.groups or ())) if self.by_group else self.sentences

    @property
    def randomised(self) -> bool:
        return self.test == "randomisation" or self.units < LEAST_UNITS_TO_BOOTSTRAP

    def __str__(self) -> str:
        test = "approximate randomisation" if self.randomised else "paired bootstrap"
        draws = "trials" if self.randomised else "resamples"
        units = f"{self.sentences:,} sentences"
        if self.by_group:
            units = f"{self.units:,} groups ({units})"
        elif self.groups is not None and (groups := len(set(self.groups))) < LEAST_GROUPS:
            units += f", since {groups} groups are too few to resample"
        return f"two-sided {test}, {self.resamples:,} {draws} of {units}"

    def totals(self, statistics: Numbers, swapping: bool = False) -> Numbers:
        """Sum sentences by columns over each resample, or over the half that a trial swaps."""
        if self.by_group and self.groups is not None:
            grouped = np.zeros((self.units, statistics.shape[1]))
            np.add.at(grouped, np.unique(self.groups, return_inverse=True)[1], statistics)
            statistics = grouped
        chance = np.random.default_rng([self.seed, swapping])
        step = max(1, _DRAWS_AT_ONCE // self.units)
        parts = []
        for done in range(0, self.resamples, step):
            shape = (min(step, self.resamples - done), self.units)
            if swapping:
                counts = chance.integers(2, size=shape)
            else:
                drawn = chance.integers(self.units, size=shape)
                drawn += self.units * np.arange(shape[0])[:, None]
                counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(shape)
            parts.append(counts.astype(np.float64) @ statistics)
        return np.concatenate(parts)


class PairedTests:
    """These are one metric's tests among systems, each given as its seeds' sentence statistics.

    A system's score is its mean over seeds. Seeds are too few to resample, so where they differ a
    t-test adds their variance to the test set's, and the more cautious of the two results stands.

    `seeds` numbers each system's seeds, by default from 0. A `fixed` system was not trained here,
    so no other seed would change it.
    """

    def __init__(
        self,
        metric: Metric,
        systems: Mapping[str, Sequence[Numbers]],
        resampling: Resampling,
        seeds: Mapping[str, Sequence[int]] | None = None,
        fixed: Collection[str] = (),
    ) -> None:
        self._metric, self._resampling, self._fixed = metric, resampling, fixed
        self._seeds = seeds or {name: range(len(given)) for name, given in systems.items()}
        self._systems = {name: np.stack(seeds, axis=1) for name, seeds in systems.items()}
        self._totals = {name: seeds.sum(axis=0) for name, seeds in self._systems.items()}

    def interval(self, system: str) -> tuple[float, float]:
        resampled = self._resampled[system]
        student = self._with_seeds(float(self._score(self._totals[system])), resampled, system)
        low, high = _middle(resampled) if student is None else _widened(resampled, student)
        return max(low, self._metric.bounds[0]), min(high, self._metric.bounds[1])

    def paired_interval(self, system: str, among: Collection[str]) -> tuple[float, float]:
        """Return a system's interval without the noise that it shares with these systems."""
        score = float(self._score(self._totals[system]))
        shared = np.mean([self._resampled[other] for other in among], axis=0)
        resampled = self._resampled[system] - shared + shared.mean()
        student = self._with_seeds(score, resampled, system)
        low, high = _middle(resampled) if student is None else _widened(resampled, student)
        bounds = self._metric.bounds
        return max(min(low, score), bounds[0]), min(max(high, score), bounds[1])

    def on_test_set(self, system: str, baseline: str) -> Difference:
        """Return the difference between these very outputs, whatever other seeds would give."""
        gain = float(self._score(self._totals[system]) - self._score(self._totals[baseline]))
        gains = self._resampled[system] - self._resampled[baseline]
        chance = self._swapped(system, baseline) if self._resampling.randomised else gains - gain
        # Ties count, so that a system gets p = 1 against its copy.
        extreme = int(np.sum(np.abs(chance) >= abs(gain) - _ROUNDING))
        wins = float(np.mean(self._metric.direction * gains > _ROUNDING))
        p = (1 + extreme) / (1 + len(chance))
        return Difference(gain, *_middle(gains), p, wins)

    def difference(self, system: str, baseline: str) -> Difference:
        gain, _, _, p, wins = found = self.on_test_set(system, baseline)
        gains = self._resampled[system] - self._resampled[baseline]
        if (student := self._with_seeds(gain, gains, system, baseline)) is None:
            return found
        p = max(p, student.p())
        confidence = 1 - p / 2 if self._metric.direction * gain > 0 else p / 2
        wins = min(wins, confidence, key=lambda share: abs(share - 0.5))
        return Difference(gain, *_widened(gains, student), p, wins)

    def judge(self, system: str, baseline: str) -> Judgement:
        """Judge a system against a baseline, over the test set and the seeds."""
        return self.judge_together([(system, baseline)])[0]

    def judge_outputs(self, system: str, baseline: str) -> Judgement:
        """Judge these very outputs, whatever other seeds would give."""
        difference = self.on_test_set(system, baseline)
        return self._judgement(baseline, difference, difference.p, MARGIN)

    def judge_together(
        self, pairs: Sequence[tuple[str, str]], margin: float = MARGIN
    ) -> list[Judgement]:
        """Judge each system against its baseline, with Holm's correction over all the pairs."""
        differences = [self.difference(*pair) for pair in pairs]
        corrected = holm([difference.p for difference in differences])
        return [
            self._judgement(baseline, difference, p, margin)
            for (_, baseline), difference, p in zip(pairs, differences, corrected, strict=True)
        ]

    def table(self, baselines: Mapping[str, str]) -> dict[str, dict[str, Any]]:
        """Return the columns that say how each system of one table differs from its baseline."""
        columns, table = untested_columns(self._metric.name), {}
        for system, found in zip(baselines, self.judge_together([*baselines.items()]), strict=True):
            values = (*found.difference, found.p, found.answer.value)
            table[system] = dict(zip(columns, values, strict=True))
        return table

    def _judgement(
        self, baseline: str, difference: Difference, p: float, points: float
    ) -> Judgement:
        margin = points * self._metric.point(float(self._score(self._totals[baseline])))
        return Judgement(difference, p, self._metric.direction, margin, self._resampling.sentences)

    def _with_seeds(self, estimate: float, resampled: Numbers, *names: str) -> SeedTest | None:
        """Return the t-test, or None where the seeds of these one or two systems add nothing."""
        trained = [name for name in names if len(self._seeds[name]) > 1 or name not in self._fixed]
        scores = [self._metric.of_totals(self._totals[name]).tolist() for name in trained]
        by_seed = [
            dict(zip(self._seeds[name], values, strict=True))
            for name, values in zip(trained, scores, strict=True)
        ]
        if not by_seed or not (seeds := seed_variances(*by_seed)):
            return None
        units = self._resampling.units
        freedom = max(1, units - 1)
        test_set = Variance(float(resampled.var()) * units / freedom, freedom)
        return SeedTest(estimate, test_set, seeds)

    def _score(self, totals: Numbers) -> Numbers:
        return np.asarray(self._metric.of_totals(totals).mean(axis=-1))

    def _draw(self, swapping: bool) -> dict[str, Numbers]:
        """Return each system's resamples by seeds by statistics, from one matrix product."""
        stacked = np.concatenate(list(self._systems.values()), axis=1)
        totals = self._resampling.totals(stacked.reshape(len(stacked), -1), swapping)
        ends = np.cumsum([seeds.shape[1] for seeds in self._systems.values()])
        parts = np.split(totals.reshape(-1, *stacked.shape[1:]), ends[:-1], axis=1)
        return dict(zip(self._systems, parts, strict=True))

    @cached_property
    def _resampled(self) -> dict[str, Numbers]:
        return {name: self._score(totals) for name, totals in self._draw(swapping=False).items()}

    @cached_property
    def _swaps(self) -> dict[str, Numbers]:
        return self._draw(swapping=True)

    def _swapped(self, system: str, baseline: str) -> Numbers:
        ours, theirs = self._totals[system], self._totals[baseline]
        # Unequal numbers of seeds are repeated until they pair up, which keeps both means.
        count = math.lcm(len(ours), len(theirs))
        left, right = (np.arange(count) % len(totals) for totals in (ours, theirs))
        moved = self._swaps[baseline][:, right] - self._swaps[system][:, left]
        return self._score(ours[left] + moved) - self._score(theirs[right] - moved)


def untested_columns(metric: str) -> dict[str, Any]:
    """Return the columns of `PairedTests.table` for a system that has no baseline."""
    return {f"{name}_{metric}": "" if name == "answer" else math.nan for name in _COLUMNS}


def resamples_for(comparisons: int) -> int:
    """Return enough resamples for a p-value of half of Holm's strictest threshold."""
    return max(RESAMPLES, math.ceil(2 * comparisons / ALPHA))


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the corrected p-values, in the order given."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        corrected[index] = min(1.0, highest)
    return corrected


def _widened(values: Numbers, student: SeedTest) -> tuple[float, float]:
    ends = (*_middle(values), *student.interval())
    return min(ends), max(ends)


def _middle(values: Numbers) -> tuple[float, float]:
    low, high = np.quantile(values, [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)
