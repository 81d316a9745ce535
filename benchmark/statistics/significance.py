"""Paired tests over a test set, Holm's correction, and intervals over seeds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice
from typing import Literal, NamedTuple

import numpy as np

from damt_bench.statistics.metrics import Numbers, direction, scores_of_totals

Test = Literal["bootstrap", "randomisation"]

ALPHA = 0.05
RESAMPLES = 1000
SEED = 12345
# Fewer groups than this could never reach a corrected threshold.
LEAST_GROUPS = 10
# Below this the bootstrap finds too many differences. Randomisation is valid at any size.
LEAST_UNITS_TO_BOOTSTRAP = 50
_DRAWS_AT_ONCE = 2_000_000
_ROUNDING = 1e-9


class Difference(NamedTuple):
    gain: float
    """The system's score minus the baseline's, with its 95% interval in `low` and `high`."""
    low: float
    high: float
    p: float
    wins: float
    """The share of resamples in which the system is the better one."""


@dataclass(frozen=True)
class Resampling:
    """How a test set is resampled. The same draws serve every system and metric."""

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
    """One metric's comparisons among systems, each a list of its seeds' sentence statistics.

    A system's score is its mean over seeds. Seeds are never resampled: there are too few.
    """

    def __init__(
        self, metric: str, systems: Mapping[str, Sequence[Numbers]], resampling: Resampling
    ) -> None:
        self._metric, self._resampling = metric, resampling
        self._systems = {name: np.stack(seeds, axis=1) for name, seeds in systems.items()}
        self._totals = {name: seeds.sum(axis=0) for name, seeds in self._systems.items()}

    def interval(self, system: str) -> tuple[float, float]:
        return _middle(self._resampled[system])

    def difference(self, system: str, baseline: str) -> Difference:
        gain = float(self._score(self._totals[system]) - self._score(self._totals[baseline]))
        gains = self._resampled[system] - self._resampled[baseline]
        chance = self._swapped(system, baseline) if self._resampling.randomised else gains - gain
        # Ties count, so that a system gets p = 1 against its copy.
        extreme = int(np.sum(np.abs(chance) >= abs(gain) - _ROUNDING))
        wins = float(np.mean(direction(self._metric) * gains > _ROUNDING))
        return Difference(gain, *_middle(gains), (1 + extreme) / (1 + len(chance)), wins)

    def table(self, baselines: Mapping[str, str]) -> dict[str, dict[str, float]]:
        """For each system of one table, the columns that say how it differs from its baseline."""
        found = {system: self.difference(system, other) for system, other in baselines.items()}
        corrected = holm([difference.p for difference in found.values()])
        return {
            system: dict(zip(columns_of(self._metric), (*difference, p_holm), strict=True))
            for (system, difference), p_holm in zip(found.items(), corrected, strict=True)
        }

    def _score(self, totals: Numbers) -> Numbers:
        return np.asarray(scores_of_totals(self._metric, totals).mean(axis=-1))

    def _draw(self, swapping: bool) -> dict[str, Numbers]:
        """One matrix product for all systems: resamples by seeds by statistics for each."""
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
        left, right = (list(islice(cycle(range(len(it))), count)) for it in (ours, theirs))
        moved = self._swaps[baseline][:, right] - self._swaps[system][:, left]
        return self._score(ours[left] + moved) - self._score(theirs[right] - moved)


def columns_of(metric: str) -> list[str]:
    return [f"{name}_{metric}" for name in (*Difference._fields, "p_holm")]


def resamples_for(comparisons: int) -> int:
    """Enough that the least possible p-value is half of Holm's strictest threshold."""
    return max(RESAMPLES, math.ceil(2 * comparisons / ALPHA))


def holm(p_values: Sequence[float]) -> list[float]:
    """The corrected p-values, in the order given."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values)):
        highest = max(highest, (len(p_values) - rank) * p_values[index])
        corrected[index] = min(1.0, highest)
    return corrected


def seed_interval(
    scores: Mapping[int, float], baseline: Mapping[int, float] | None = None
) -> tuple[float, float]:
    """The 95% t-interval of the mean over seeds, or of its gain over a baseline's.

    Systems with the same seeds share base models, so they are paired. Otherwise it is Welch's.
    """
    if len(scores) < 2:
        return math.nan, math.nan
    samples = [np.array(list(scores.values()))]
    if baseline is not None and baseline.keys() == scores.keys():
        samples[0] = samples[0] - [baseline[seed] for seed in scores]
    elif baseline is not None:
        samples.append(-np.array(list(baseline.values())))
    mean = float(sum(sample.mean() for sample in samples))
    variances = [(it.var(ddof=1) / len(it), len(it) - 1) for it in samples if len(it) > 1]
    variance = sum(part for part, _ in variances)
    if variance < _ROUNDING**2:
        return mean, mean
    from scipy.special import stdtrit

    freedom = variance**2 / sum(part**2 / degrees for part, degrees in variances)
    reach = float(stdtrit(freedom, 1 - ALPHA / 2) * math.sqrt(variance))
    return mean - reach, mean + reach


def _middle(values: Numbers) -> tuple[float, float]:
    low, high = np.quantile(values, [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)
