"""What the variation between trainings adds to the uncertainty of a score or a gain."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, variance
from typing import NamedTuple

from damt_bench.scoring.judgement import ALPHA

_LEAST_P = 1e-12
_NO_VARIANCE = 1e-18

SeedScores = Mapping[int, float]
"""Each seed's score."""


class Variance(NamedTuple):
    """This is one source's share of the variance of a mean, and its degrees of freedom."""

    size: float
    freedom: float


class SeedTest(NamedTuple):
    """This is a t-test of an estimate whose variance is the test set's plus the seeds'."""

    estimate: float
    test_set: Variance
    seeds: Sequence[Variance]

    @property
    def error(self) -> float:
        return math.sqrt(self.test_set.size + sum(part.size for part in self.seeds))

    def freedom(self, level: float) -> float:
        """Return Satterthwaite's degrees of freedom, with each seed variance at an upper bound.

        A few seeds often agree by chance, and the plain formula then grants far too many degrees.
        The bound tightens with the level, so that Holm's small levels hold too.
        """
        # scipy is imported late, since runs with one seed never need it.
        from scipy.special import chdtri

        found = []
        for place, (size, freedom) in enumerate(self.seeds):
            parts = [*self.seeds, self.test_set]
            parts[place] = Variance(size * freedom / chdtri(freedom, 1 - level**0.5), freedom)
            found.append(_satterthwaite(parts))
        return min(found)

    def interval(self) -> tuple[float, float]:
        return _t_interval(self.estimate, self.error, self.freedom(ALPHA))

    def p(self) -> float:
        """Return the least level at which the estimate differs from 0."""
        from scipy.optimize import brentq
        from scipy.special import stdtr

        t = abs(self.estimate) / self.error

        def tails(level: float) -> float:
            return 2 * float(stdtr(self.freedom(level), -t))

        if (weak := tails(0.5)) >= 0.5:
            return weak
        if tails(_LEAST_P) <= _LEAST_P:
            return _LEAST_P
        bounds = math.log(_LEAST_P), math.log(0.5)
        return math.exp(brentq(lambda x: math.log(tails(math.exp(x)) + 1e-300) - x, *bounds))


def seed_variances(scores: SeedScores, baseline: SeedScores | None = None) -> list[Variance]:
    """Return the variances of a mean over seeds, or of its gain. Equal seeds give none.

    Systems with the same seeds share base models, so they are paired. One that was trained only
    once is taken to vary as much as the other.
    """
    samples = [list(seeds.values()) for seeds in (scores, baseline) if seeds is not None]
    if baseline is not None and baseline.keys() == scores.keys():
        samples = [[score - baseline[seed] for seed, score in scores.items()]]
    unrepeated = sum(len(sample) == 1 for sample in samples)
    parts = [
        Variance(variance(sample) * (1 / len(sample) + unrepeated), len(sample) - 1)
        for sample in samples
        if len(sample) > 1
    ]
    return [part for part in parts if part.size > _NO_VARIANCE]


def seed_interval(scores: SeedScores, baseline: SeedScores | None = None) -> tuple[float, float]:
    """Return the 95% t-interval over seeds alone, of the mean or of its gain over a baseline."""
    if len(scores) < 2:
        return math.nan, math.nan
    mean = fmean(scores.values()) - (fmean(baseline.values()) if baseline else 0)
    if not (parts := seed_variances(scores, baseline if len(baseline or ()) > 1 else None)):
        return mean, mean
    return _t_interval(mean, math.sqrt(sum(part.size for part in parts)), _satterthwaite(parts))


def _t_interval(centre: float, error: float, freedom: float) -> tuple[float, float]:
    from scipy.special import stdtrit

    reach = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    return centre - reach, centre + reach


def _satterthwaite(parts: Sequence[Variance]) -> float:
    return sum(part.size for part in parts) ** 2 / sum(size**2 / freedom for size, freedom in parts)
