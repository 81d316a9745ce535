"""What the variation between trainings adds to the uncertainty of a score or a gain."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, variance
from typing import NamedTuple

ALPHA = 0.05
# A few seeds often agree by chance, and Satterthwaite's degrees of freedom are then far too many.
# So they are worked out at the greatest variance that gives such agreement this often.
CHANCE_AGREEMENT = 0.25
_NO_VARIANCE = 1e-18

Scores = Mapping[int, float]
"""By seed."""


class Variance(NamedTuple):
    """One source's share of the variance of a mean, and its degrees of freedom."""

    size: float
    freedom: float


class Student(NamedTuple):
    """A t-distribution around an estimate."""

    centre: float
    error: float
    freedom: float

    def interval(self) -> tuple[float, float]:
        # scipy is imported late, since runs with one seed never need it.
        from scipy.special import stdtrit

        reach = float(stdtrit(self.freedom, 1 - ALPHA / 2)) * self.error
        return self.centre - reach, self.centre + reach

    def above_zero(self) -> float:
        from scipy.special import stdtr

        return float(stdtr(self.freedom, self.centre / self.error))

    def p(self) -> float:
        return 2 * self._replace(centre=-abs(self.centre)).above_zero()


def seed_variances(scores: Scores, baseline: Scores | None = None) -> list[Variance]:
    """Of a mean over seeds, or of its gain over a baseline's. Empty where seeds do not differ.

    Systems with the same seeds share base models, so they are paired. One that was trained only
    once is taken to vary as much as the other.
    """
    samples = [list(it.values()) for it in (scores, baseline) if it is not None]
    if baseline is not None and baseline.keys() == scores.keys():
        samples = [[score - baseline[seed] for seed, score in scores.items()]]
    unrepeated = sum(len(sample) == 1 for sample in samples)
    parts = [
        Variance(variance(sample) * (1 / len(sample) + unrepeated), len(sample) - 1)
        for sample in samples
        if len(sample) > 1
    ]
    return [part for part in parts if part.size > _NO_VARIANCE]


def over_test_set_and_seeds(
    estimate: float, test_set: Variance, seeds: Sequence[Variance]
) -> Student:
    from scipy.special import chdtri

    def freedom_doubting(place: int) -> float:
        size, freedom = seeds[place]
        bound = Variance(size * freedom / float(chdtri(freedom, 1 - CHANCE_AGREEMENT)), freedom)
        return _satterthwaite([test_set, *seeds[:place], bound, *seeds[place + 1 :]])

    error = math.sqrt(test_set.size + sum(part.size for part in seeds))
    return Student(estimate, error, min(map(freedom_doubting, range(len(seeds)))))


def seed_interval(scores: Scores, baseline: Scores | None = None) -> tuple[float, float]:
    """The 95% t-interval of the mean over seeds alone, or of its gain over a baseline's."""
    if len(scores) < 2:
        return math.nan, math.nan
    mean = fmean(scores.values()) - (fmean(baseline.values()) if baseline else 0)
    if not (parts := seed_variances(scores, baseline if len(baseline or ()) > 1 else None)):
        return mean, mean
    return Student(mean, math.sqrt(sum(it.size for it in parts)), _satterthwaite(parts)).interval()


def _satterthwaite(parts: Sequence[Variance]) -> float:
    return sum(it.size for it in parts) ** 2 / sum(it.size**2 / it.freedom for it in parts)
